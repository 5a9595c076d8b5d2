# Each target first sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadgroup

# Packages are installed without bytecode, which is written for the modules that are used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint

demo: .venv/base
	$(BIN)/python examples/demo.py

test: lint
	$(PYTEST) --durations 15

quick: .venv/all
	$(PYTEST) -m "not slow"

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/shellcheck launch/*.sh benchmarks/*.sh .ci/run
	$(BIN)/lint-imports
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

# The TPU compiler exists for Linux alone.
.venv/all: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable \
		".[train,test$$([ "$$(uname -sm)" = "Linux x86_64" ] && echo ,tpu)]"
	touch $@ .venv/base
