"""A large job in shards, each of which survives being killed."""

from nc_doc_mt.batch.job import Work, merge, run_shard
from nc_doc_mt.batch.shards import Shard
from nc_doc_mt.batch.source import Source

__all__ = ["Shard", "Source", "Work", "merge", "run_shard"]
