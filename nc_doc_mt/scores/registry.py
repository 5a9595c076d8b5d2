"""The scores by name, in the order in which they are computed.

Besides these there are `lm`, which the search computes, and `length`. A score is made only if it
has a weight, and some candidate lacks it.
"""

from collections.abc import Callable

from nc_doc_mt.scores.glossary import glossary_score
from nc_doc_mt.scores.likelihoods import Channel, Proposal
from nc_doc_mt.scores.score import Resources, Score

SCORES: dict[str, Callable[[Resources], Score]] = {
    "proposal": Proposal,
    "channel": Channel,
    "glossary": glossary_score,
}
