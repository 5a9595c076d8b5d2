"""Stages whose result is a table of systems, and the plainest of them."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import gin
from etils import epath

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.experiments.decoding import Decode
from nc_doc_mt.experiments.scoring import Scoring
from nc_doc_mt.experiments.stage import Figures, Needs, Stage, Study, chosen
from nc_doc_mt.text.metrics import Estimate, Metric, References, compare_on, references_of

Row = dict[str, Any]


@dataclass(frozen=True)
class Table(Stage):
    """`systems` maps each row's label to a `Decode` stage. The first is the others' baseline.

    `title` and `note` go with the table in results.md.
    """

    systems: Mapping[str, str] = field(default_factory=dict)
    scoring: Scoring = field(default_factory=Scoring)
    title: str = field(default="", compare=False)
    note: str = field(default="", compare=False)

    x_axis: ClassVar[str] = ""
    """The column to plot the score against, if any."""

    def output(self, study: Study) -> epath.Path:
        return study.record_path(self)  # which has the table, as its figures

    def needs(self, study: Study) -> Needs:
        if not isinstance(self.systems, Mapping) or not self.systems:
            raise UserError("`systems` must map each row's label to the name of a Decode stage")
        decodes = self.decodes(study).values()
        inner = [decode.needs(study) for decode in decodes]
        settings = [chosen(self), list(self.systems), [needs.settings for needs in inner]]
        files = [*(d.output(study) for d in decodes), *(f for needs in inner for f in needs.files)]
        models = [model for needs in inner for model in needs.models]
        return Needs([*settings, *self.scoring.code], files, models)

    def run(self, study: Study) -> Figures:
        rows = self.rows(study)
        if "p" not in rows[0]:
            return {"rows": rows}
        return {"rows": rows, "signature": self.metric(study).signature(self.references(study))}

    @abc.abstractmethod
    def rows(self, study: Study) -> list[Row]:
        """Each row maps the columns' headings to their values."""

    def metric(self, study: Study) -> Metric:
        return self.scoring.build(self.references(study))

    def decodes(self, study: Study) -> dict[str, Decode]:
        return {label: study.stage(name, Decode) for label, name in self.systems.items()}

    def references(self, study: Study) -> References:
        pools = {decode.pool: decode for decode in self.decodes(study).values()}
        first, *others = (references_of(decode.pools(study)) for decode in pools.values())
        if any(references != first for references in others):
            raise UserError(f"{self.label}: the pools {list(pools)} are not of the same text")
        return first

    def scored_rows(self, study: Study) -> list[Row]:
        """A row for each system, with its score on the test pool."""
        metric, decodes = self.metric(study), self.decodes(study)
        systems = [decode.read(study) for decode in decodes.values()]
        estimates = compare_on(next(iter(decodes.values())).pools(study), systems, metric)
        return [
            {"system": label, **score_cells(metric, estimate)}
            for label, estimate in zip(decodes, estimates, strict=True)
        ]


def score_cells(metric: Metric, estimate: Estimate) -> Row:
    interval = None if estimate.margin is None else [estimate.low, estimate.high]
    return {metric.label: estimate.score, "95% interval": interval, "p": estimate.p_value}


@gin.configurable
@dataclass(frozen=True)
class Evaluate(Table):
    """Each system's score, and the weights that gave it."""

    def rows(self, study: Study) -> list[Row]:
        rows = zip(self.scored_rows(study), self.decodes(study).values(), strict=True)
        return [{**row, "weights": d.tuning(study).read(study).as_dict()} for row, d in rows]
