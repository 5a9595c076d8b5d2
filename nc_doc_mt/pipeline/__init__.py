"""The public object that joins proposal, channel, language model and search."""

from nc_doc_mt.pipeline.translator import Translator

__all__ = ["Translator"]
