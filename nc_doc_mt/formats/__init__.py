"""Reading and writing the files that users have."""

from nc_doc_mt.formats.corpus import BadDocument, Corpus, ReadOptions
from nc_doc_mt.formats.jsonl import pool_to_json, result_from_json, result_to_json
from nc_doc_mt.formats.lines import iter_lines, read_lines
from nc_doc_mt.formats.parallel import Parallel, read_parallel
from nc_doc_mt.formats.reading import read, stream, streamed
from nc_doc_mt.formats.registry import is_translatable
from nc_doc_mt.formats.writing import write_pools, write_results

__all__ = [
    "BadDocument",
    "Corpus",
    "Parallel",
    "ReadOptions",
    "is_translatable",
    "iter_lines",
    "pool_to_json",
    "read",
    "read_lines",
    "read_parallel",
    "result_from_json",
    "result_to_json",
    "stream",
    "streamed",
    "write_pools",
    "write_results",
]
