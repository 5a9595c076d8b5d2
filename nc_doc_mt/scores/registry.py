"""The scores by name, in the order in which they are computed.

The search itself computes `lm`, `context` and `length`. A score is made only if it
has a weight, and some candidate lacks it.
"""

from collections.abc import Callable

from nc_doc_mt.scores.consensus import Consensus
from nc_doc_mt.scores.fidelity import Fidelity
from nc_doc_mt.scores.glossary import glossary_score
from nc_doc_mt.scores.likelihoods import Channel, Proposal
from nc_doc_mt.scores.outside import Outside
from nc_doc_mt.scores.pronouns import Pronouns
from nc_doc_mt.scores.score import Resources, Score
from nc_doc_mt.scores.terms import Terms

SCORES: dict[str, Callable[[Resources], Score]] = {
    "proposal": Proposal,
    "channel": Channel,
    "glossary": glossary_score,
    "outside": lambda _: Outside(),
    "pronouns": Pronouns,
    "consensus": lambda _: Consensus(),
    "fidelity": lambda _: Fidelity(),
    "terms": lambda _: Terms(),
}
NAMES = ("lm", "context", "length", *SCORES)
