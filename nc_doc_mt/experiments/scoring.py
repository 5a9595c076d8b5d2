"""The metric that a study tunes for and reports."""

from dataclasses import dataclass

import gin

from nc_doc_mt.core.plugins import code_fingerprint, load_function
from nc_doc_mt.text.metrics import Metric, References, metric_for


@gin.configurable
@dataclass(frozen=True)
class Scoring:
    """`metric`, `lowercase` and `tokenize` are as in `tune`: the metric may be "module:function".

    "13a" gives way to "zh" or "char" where the references are written without spaces.
    `moses` is a language code: text is then normalised and Moses-tokenised for that language
    first, as "multi-bleu" expects.
    """

    metric: str = "bleu"
    lowercase: bool = False
    tokenize: str = "13a"
    moses: str | None = None

    def __post_init__(self) -> None:
        self.build()

    @property
    def code(self) -> list[str]:
        """Changes when the user's function does, so that its stages run again."""
        return [code_fingerprint(load_function(self.metric))] if ":" in self.metric else []

    def build(self, references: References = ()) -> Metric:
        tokenize = None if self.tokenize == "13a" and not self.moses else self.tokenize
        options = {"lowercase": self.lowercase, "moses": self.moses or ""}
        return metric_for(references, self.metric, tokenize=tokenize, **options)
