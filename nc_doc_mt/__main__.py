"""The program as a process of its own."""

import gc
import sys

from nc_doc_mt.cli.main import main

GC_THRESHOLD = 50_000


def run() -> int:
    """Spares the collector the libraries' objects, which took a fifth of a short run."""
    gc.set_threshold(GC_THRESHOLD)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())
