import importlib.metadata
import os
import tempfile
from pathlib import Path

# Set before JAX or TensorFlow loads, so that nothing asks for cloud metadata.
os.environ.update(NO_GCE_CHECK="true", JAX_PLATFORMS="cpu", TPU_SKIP_MDS_QUERY="1")
# Tiny models take far longer to compile than to run. Set this to 0 to test optimised programs.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
if importlib.metadata.version("jaxlib").startswith("0.10."):  # XLA aborts on a flag that it lacks
    os.environ.setdefault(
        "XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
    )
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
os.environ.setdefault(
    "JAX_COMPILATION_CACHE_DIR", os.path.join(tempfile.gettempdir(), f"nc-doc-mt-{os.getuid()}")
)
# The hub's models are shared with the user's runs, but finished work is not.
os.environ.setdefault(
    "HF_HOME", os.path.join(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface")
)
os.environ["XDG_CACHE_HOME"] = os.path.join(tempfile.gettempdir(), f"nc-doc-mt-{os.getuid()}-home")

import pytest
from hypothesis import settings

from nc_doc_mt.checkpoints.folder import save_model
from nc_doc_mt.cli.main import main
from nc_doc_mt.core import config
from tests import gcs_stand_in, tiny_models

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Returns a path under the folder of real data, or skips the test where that is absent."""

    def find(relative):
        if not (SHARED / relative).exists():
            pytest.skip(f"needs the real data in ../shared/{relative}")
        return SHARED / relative

    return find


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The folders of three tiny random models, by role."""
    folder = tmp_path_factory.mktemp("models")
    save_model(folder / "proposal", tiny_models.translation_model(0))
    save_model(folder / "channel", tiny_models.translation_model(1))
    save_model(folder / "lm", tiny_models.language_model("xl"))
    return {role: str(folder / role) for role in ("proposal", "channel", "lm")}


@pytest.fixture
def bucket():
    """An empty `gs://` bucket, served on loopback to this process and to its children."""
    return gcs_stand_in.new_bucket()


@pytest.fixture(autouse=True)
def _clean_gin():
    with config.isolated():
        yield


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    """No test sees another's finished work."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def cli(capfd):
    """Runs the program in this process; returns its exit status, standard output and error."""

    def run(*arguments):
        capfd.readouterr()
        with config.isolated():
            status = main([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return run
