# Each target first sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadgroup
JAX_VERSION := import importlib.metadata as m; print(m.version('jax'))

# Packages are installed without bytecode, which is written for the modules that are used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest long quick lint

demo: .venv/base
	$(BIN)/python examples/demo.py

# Side by side, since mypy leaves all cores but one idle.
test: .venv/all
	$(MAKE) --jobs 2 lint pytest

pytest: .venv/all
	$(PYTEST) -m "not long" --durations 15

long: .venv/all
	$(PYTEST) -m long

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

# The TPU compiler exists for Linux alone, and not every package index has it.
.venv/all: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".[train,test]"
	$(BIN)/pip install --quiet --no-compile "jax[tpu]==$$($(BIN)/python -c "$(JAX_VERSION)")" \
		|| echo "The TPU compiler is not installed, so the tests that need it will skip." >&2
	touch $@ .venv/base
