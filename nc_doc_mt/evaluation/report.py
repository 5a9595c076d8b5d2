"""The HTML report: one page, with no scripts and nothing to fetch."""

import difflib
import itertools
import re

import jinja2

from nc_doc_mt.core.documents import DocumentResult
from nc_doc_mt.core.files import PathLike, atomic_write
from nc_doc_mt.evaluation.explanation import Decision, explain, weights_in_use
from nc_doc_mt.search.document_search import DocumentSearch
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.text.words import split_words

_PUNCTUATION = '.,;:!?"“”„«»()…，。！？；：、'
_PIECE = re.compile(f"[{_PUNCTUATION}]|[^{_PUNCTUATION}]+")
_LABELS = {"lm": "language model"}
_METHODS = {"doc": "doc-reranker", "sent": "sent-reranker", "proposal": "proposal alone"}


class Report:
    """Collects results, and writes what was chosen and why.

    The arguments are those of the search that made the results. `add` has the LM score each
    sentence's candidates twice more: after the chosen sentences, and with no context.
    """

    def __init__(self, search: DocumentSearch, weights: Weights, title: str = "Translation"):
        self._search, self._weights, self._title = search, weights, title
        self._documents: list[tuple[str, list[Decision]]] = []
        self._has_proposal_scores = False

    def add(self, result: DocumentResult) -> None:
        self._documents.append((result.id, explain(result, self._search, self._weights)))
        self._has_proposal_scores |= any("proposal" in chosen.scores for chosen in result.sentences)

    def write(self, path: PathLike) -> None:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("nc_doc_mt.evaluation", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(against=mark_changes, label=_label, signed=_signed)
        page = environment.get_template("report.html.jinja").generate(
            title=self._title,
            method=_METHODS[self._search.mode],
            weights=weights_in_use(self._weights, self._search.mode),
            baseline="proposal" if self._has_proposal_scores else "first candidate",
            documents=self._documents,
            decisions=[decision for _, decisions in self._documents for decision in decisions],
        )
        with atomic_write(path) as file:
            file.writelines(text.encode(errors="replace") for text in page)


def mark_changes(text: str, other: str) -> list[tuple[str, bool]]:
    """Cuts `text` into runs, and says of each whether its words are missing from `other`."""
    ours, theirs = _pieces(text), _pieces(other)
    blocks = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    kept = {index for block in blocks for index in range(block.a, block.a + block.size)}
    spans, end = [], 0
    for index, piece in enumerate(ours):
        start, changed = text.index(piece, end), index not in kept
        spans += [(text[end:start], changed and index > 0 and index - 1 not in kept)]
        spans += [(piece, changed)]
        end = start + len(piece)
    spans.append((text[end:], False))
    runs = itertools.groupby((span for span in spans if span[0]), lambda span: span[1])
    return [("".join(part for part, _ in run), changed) for changed, run in runs]


def _pieces(text: str) -> list[str]:
    return [piece for word in split_words(text) for piece in _PIECE.findall(word)]


def _label(name: str) -> str:
    return _LABELS.get(name, name)


def _signed(value: float, plus: bool = True) -> str:
    if not round(value, 1):
        return "0.0"
    return format(value, "+.1f" if plus else ".1f").replace("-", "−")
