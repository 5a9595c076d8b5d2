"""Document-level machine translation with Bayes' rule.

The names in `__all__` are the public Python API; everything else in the package is private.
"""

from nc_doc_mt.documents import Candidate, Document, DocumentResult, Sentence, SentenceResult
from nc_doc_mt.errors import UserError

__all__ = ["Candidate", "Document", "DocumentResult", "Sentence", "SentenceResult", "UserError"]
__version__ = "0.1.0"
