import pytest

from nc_doc_mt.experiments import synthetic
from nc_doc_mt.preparation.prepare import prepare
from nc_doc_mt.preparation.settings import Preparation, Side


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A prepared folder of parallel documents. Their raw text lies beside it."""
    folder = tmp_path_factory.mktemp("synthetic")
    synthetic.write_corpus(folder, train=200, held_out=3)
    train, dev = (
        [
            {
                "source": f"{name}.zh{end}",
                "target": f"{name}.en{end}",
                "docids": f"{name}.docids{end}",
            }
        ]
        for name, end in (("train", ".gz"), ("dev", ""))
    )
    settings = Preparation(train, dev, str(folder), Side("zh", vocabulary_size=96), Side("en"))
    prepare(settings, folder / "prepared")
    return folder / "prepared"
