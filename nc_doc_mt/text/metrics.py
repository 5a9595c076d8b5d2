"""Metrics as statistics per sentence, and the significance tests that use them.

A corpus's score is a function of the sum of its sentences' statistics. So tuning and resampling
add up rows of numbers, and never read the text again.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sacrebleu

from nc_doc_mt.core.documents import Document
from nc_doc_mt.core.errors import UserError, first_line, is_finite, require_choice
from nc_doc_mt.core.plugins import failure, load_function
from nc_doc_mt.text.preprocessing import Preprocessing
from nc_doc_mt.text.ter import TER

References = Sequence[Sequence[str]]
"""For each sentence, its references. Their number may differ between sentences."""
Sources = Sequence[str] | None
"""Each sentence's source, if it is known. Only a user's function may need it."""

METRICS = ("bleu", "chrf", "ter", "multi-bleu")
TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")
RESAMPLES = 1000
TER_WORDS = 500  # a longer segment can take TER minutes
MIN_SEGMENTS = 20  # the bootstrap's intervals are too narrow with fewer
SEED = 12345  # sacreBLEU's, so that both draw the same resamples

_HAN = re.compile("[\u4e00-\u9fff]")
_KANA_OR_THAI = re.compile("[\u3040-\u30ff\u0e00-\u0e7f]")


class _MultiBleu(sacrebleu.BLEU):
    """`multi-bleu.perl -lc`, which reads bytes: only ASCII letters and spaces are special to it."""

    def __init__(self) -> None:
        super().__init__(lowercase=True, tokenize="none", smooth_method="none")
        self.tokenizer_signature = "multi-bleu"

    def _preprocess_segment(self, sent: str) -> str:
        return " ".join(word.hex() for word in sent.encode().lower().split())


class Metric:
    """One of `METRICS`. `tokenize` names BLEU's tokenizer; TER ignores case, as is usual.

    `moses` is a language code: text is then normalised and Moses-tokenised for it first.
    """

    def __init__(
        self, name: str = "bleu", *, lowercase: bool = False, tokenize: str = "13a", moses: str = ""
    ):
        if name not in METRICS:
            raise UserError(
                f"unknown metric {name!r}; give {', '.join(METRICS)} or module:function"
            )
        require_choice("the tokenizer", tokenize, TOKENIZERS)
        self.name = name
        self.label = {"chrf": "chrF", "ter": "TER"}.get(name, "BLEU")
        self._scorer = _sacrebleu_scorer(name, lowercase, tokenize)
        self._moses = Preprocessing(moses, True, moses=True) if moses else None

    def candidate_statistics(self, texts: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """Returns [texts, statistics] for several translations of one sentence."""
        known = self._scorer._extract_reference_info([*map(self._words, references)])
        rows = [self._scorer._compute_segment_statistics(self._words(t), known) for t in texts]
        return np.array(rows, dtype=float)

    def _words(self, text: str) -> str:
        return self._scorer._preprocess_segment(self._moses.tokenize(text) if self._moses else text)

    def tables(
        self, options: Sequence[Sequence[str]], references: References, sources: Sources = None
    ) -> list[np.ndarray]:
        """Returns [translations, statistics] for each sentence, given its translations."""
        return list(map(self.candidate_statistics, options, references))

    def too_long(self, text: str) -> bool:
        """Whether this is TER, and `text` has more than `TER_WORDS` words as TER splits them."""
        return self.name == "ter" and len(self._words(text).split()) > TER_WORDS

    def statistics(
        self, hypotheses: Sequence[str], references: References, sources: Sources = None
    ) -> np.ndarray:
        """Returns [sentences, statistics]."""
        if len(hypotheses) != len(references):
            raise UserError(f"{len(hypotheses)} hypotheses, but {len(references)} references")
        if not hypotheses:
            raise UserError("there are no sentences to score")
        return np.concatenate(self.tables([[text] for text in hypotheses], references, sources))

    def score(self, total: np.ndarray) -> float:
        """Returns the score, in percent, of statistics that were summed over sentences."""
        return float(self._scorer._compute_score_from_stats(total.tolist()).score)

    def corpus_score(
        self, hypotheses: Sequence[str], references: References, sources: Sources = None
    ) -> float:
        return self.score(self.statistics(hypotheses, references, sources).sum(axis=0))

    def signature(self, references: References, resamples: int | None = None) -> str:
        """Returns sacreBLEU's record of how a score was made."""
        counts = {len(texts) for texts in references}
        self._scorer.num_refs = counts.pop() if len(counts) == 1 else -1
        signature = self._scorer.get_signature()
        if resamples:
            signature.update("bs", resamples)
            signature.update("seed", SEED)
        return str(signature)

    def pairwise_statistics(self, texts: Sequence[str]) -> np.ndarray:
        """Returns BLEU's statistics summed over all ordered pairs of `texts`, in linear time."""
        order = self._scorer.max_ngram_order
        # A pair matches an n-gram min(a, b) times: once for each nth occurrence that both hold.
        holders: Counter[tuple[tuple[str, ...], int]] = Counter()
        for text in texts:
            ngrams = self._scorer._extract_reference_info([self._words(text)])["ref_ngrams"]
            for ngram, count in ngrams.items():
                holders.update((ngram, nth) for nth in range(count))
        matched, total = np.zeros(order), np.zeros(order)
        for (ngram, _), count in holders.items():
            matched[len(ngram) - 1] += count * (count - 1)
            total[len(ngram) - 1] += count * (len(texts) - 1)
        return np.concatenate([total[:1], total[:1], matched, total])


class OwnMetric(Metric):
    """The mean of a user's `function(sources, translations, references)`, named "module:function".

    The function may be slow, so it gets all translations in one call, and none of them twice.
    """

    def __init__(self, name: str):
        self.name, self.label = name, re.split("[:.]", name)[-1]
        self._function = load_function(name)
        self._known: dict[tuple[str, str, tuple[str, ...]], float] = {}

    def tables(
        self, options: Sequence[Sequence[str]], references: References, sources: Sources = None
    ) -> list[np.ndarray]:
        rows = zip(sources or [""] * len(options), options, references, strict=True)
        keys = [[(source, text, tuple(refs)) for text in texts] for source, texts, refs in rows]
        new = list(dict.fromkeys(key for row in keys for key in row if key not in self._known))
        if new and not sources:  # a function that gives the same for any source does not read it
            sample = new[:8]
            other = [(refs[0], text, refs) for _, text, refs in sample]
            if not np.allclose(self._values(sample), self._values(other)):
                raise UserError(f"the metric {self.name} reads the source: give --source")
        self._known.update(zip(new, self._values(new) if new else (), strict=True))
        return [np.array([(self._known[key], 1.0) for key in row]) for row in keys]

    def score(self, total: np.ndarray) -> float:
        return float(total[0] / total[1])

    def signature(self, references: References, resamples: int | None = None) -> str:
        return f"function:{self.name}" + (f"|bs:{resamples}|seed:{SEED}" if resamples else "")

    def _values(self, keys: Sequence[tuple[str, str, tuple[str, ...]]]) -> list[float]:
        sources, texts, references = map(list, zip(*keys, strict=True))
        try:
            values = self._function(sources, texts, list(map(list, references)))
            values = list(values) if hasattr(values, "__iter__") else [values]
        except Exception as error:
            raise UserError(f"the metric {self.name} raised {failure(error)}") from error
        if len(values) != len(keys):
            raise UserError(f"the metric {self.name} gave {len(values)} values, not {len(keys)}")
        for value, text in zip(values, texts, strict=True):
            if not is_finite(value):
                raise UserError(f"the metric {self.name} gave {value!r:.40} for {text!r:.60}")
        return list(map(float, values))


def metric_for(
    references: References, name: str = "bleu", *, tokenize: str | None = None, **options: Any
) -> Metric:
    """A `Metric` or a user's "module:function". The references' script chooses the tokenizer."""
    if ":" in name:
        return OwnMetric(name)
    return Metric(name, tokenize=tokenize or default_tokenizer(references), **options)


def _sacrebleu_scorer(name: str, lowercase: bool, tokenize: str) -> Any:
    if name == "multi-bleu":
        return _MultiBleu()
    if name == "chrf":
        return sacrebleu.CHRF(lowercase=lowercase)
    if name == "ter":
        unspaced = tokenize in ("zh", "char", "ja-mecab")
        return TER(normalized=unspaced, asian_support=unspaced)
    try:
        return sacrebleu.BLEU(lowercase=lowercase, tokenize=tokenize)
    except RuntimeError as error:  # MeCab is an extra of sacreBLEU's
        advice = f"pip install 'sacrebleu[{tokenize[:2]}]'"
        raise UserError(f"{first_line(error).rstrip('.')} ({advice})") from error


def default_tokenizer(references: References) -> str:
    """Returns the tokenizer for the references' script: "13a" cannot find words without spaces."""
    text = "".join(text for texts in references for text in texts)
    han, others = len(_HAN.findall(text)), len(_KANA_OR_THAI.findall(text))
    if 2 * (han + others) <= sum(map(str.isalpha, text)):
        return "13a"
    return "zh" if han > 10 * others else "char"


def references_of(documents: Iterable[Document]) -> list[tuple[str, ...]]:
    """Returns every sentence's references. Only an empty sentence may have none."""
    references = []
    for document in documents:
        for index, sentence in enumerate(document.sentences):
            if not sentence.references and sentence.source.strip():
                raise UserError(f"{document.locate(index)} has no reference")
            references.append(sentence.references or ("",))
    if not any(text.strip() for texts in references for text in texts):
        raise UserError("there are no references to score against")
    return references


def sources_of(documents: Iterable[Document]) -> list[str]:
    return [sentence.source for document in documents for sentence in document.sentences]


@dataclass(frozen=True)
class Estimate:
    """A score, its 95% interval, and the p-value of its difference from a baseline.

    The interval and the p-value are None where there are too few segments to estimate them.
    """

    score: float
    low: float | None
    high: float | None
    p_value: float | None
    signature: str

    @property
    def margin(self) -> float | None:
        """Half of the interval's width, which sacreBLEU prints after ±."""
        return None if self.high is None or self.low is None else (self.high - self.low) / 2


def decimals(score: float) -> int:
    """How many decimals to show: neural metrics such as COMET run from 0 to 1."""
    return 4 if 0 < abs(score) < 1.5 else 2


def compare(
    systems: Sequence[Sequence[str]],
    references: References,
    metric: Metric,
    resamples: int = RESAMPLES,
    *,
    sources: Sources = None,
    fewest: int = 2,
) -> list[Estimate]:
    """Scores each system, and tests it against the first by the two-sided paired bootstrap.

    With less than `fewest` segments, there are only the scores.
    """
    statistics = np.stack([metric.statistics(system, references, sources) for system in systems])
    scores = [metric.score(total) for total in statistics.sum(axis=1)]
    if len(references) < fewest:
        return [Estimate(score, None, None, None, metric.signature(references)) for score in scores]
    generator, size = np.random.default_rng(SEED), len(references)
    samples = np.empty((len(systems), resamples))
    for draw in range(resamples):
        counts = np.bincount(generator.integers(size, size=size), minlength=size)
        samples[:, draw] = [metric.score(total) for total in counts @ statistics]
    signature, tail = metric.signature(references, resamples), resamples // 40
    estimates = []
    for index, (score, sample) in enumerate(zip(scores, samples, strict=True)):
        gaps = np.abs(sample - samples[0])
        # sacreBLEU counts only greater gaps, which finds a system different from itself.
        extreme = int(np.sum(gaps - gaps.mean() >= abs(score - scores[0])))
        # One system wins all of n segments by chance 2 times in 2^n, so no p can be lower.
        p_value = max((extreme + 1) / (resamples + 1), 0.5 ** (size - 1))
        low, high = np.sort(sample)[[tail, -1 - tail]].tolist()
        estimates.append(Estimate(score, low, high, p_value if index else None, signature))
    return estimates


def compare_on(
    pools: Sequence[Document], systems: Sequence[Sequence[str]], metric: Metric | None = None
) -> list[Estimate]:
    """As `compare`, for translations of `pools`. The metric is BLEU by default."""
    references = references_of(pools)
    return compare(systems, references, metric or metric_for(references), sources=sources_of(pools))


def sign_test(wins: int, losses: int) -> float:
    """Returns the exact one-tailed chance of `wins` or more from a fair coin. Ties are left out."""
    from scipy.special import bdtrc  # slow to import, and most commands never need it

    return float(bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0
