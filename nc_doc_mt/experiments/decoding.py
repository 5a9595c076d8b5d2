"""The stages that make pools, weights and translations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import gin

from nc_doc_mt import formats
from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError, require_choice, require_count
from nc_doc_mt.core.files import write_text
from nc_doc_mt.core.plugins import code_fingerprint, load_function
from nc_doc_mt.experiments.building import Train, text_folder
from nc_doc_mt.experiments.scoring import Scoring
from nc_doc_mt.experiments.stage import Figures, Needs, Stage, Study, chosen
from nc_doc_mt.pipeline import Translator
from nc_doc_mt.pipeline.given_weights import read_weights
from nc_doc_mt.preparation.corpus import under
from nc_doc_mt.scores.context import needs_lm
from nc_doc_mt.search.beam import MODES
from nc_doc_mt.search.document_search import DocumentSearch, translations_of
from nc_doc_mt.search.grid import GRIDS
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.search.tuning import tune, tune_baseline
from nc_doc_mt.text.metrics import references_of


@gin.configurable
@dataclass(frozen=True)
class Propose(Stage):
    """Writes a scored pool with references, from files in any format that `propose` reads.

    `proposal` is a model, or a list of experts. `max_sentences` keeps only the beginning of each
    document.
    """

    source: str = ""
    references: Sequence[str] = ()
    docids: str | None = None
    data_dir: str = ""
    proposal: str | Sequence[str] = "proposal"
    channel: str = "channel"
    k: int = 16
    max_sentences: int | None = None
    source_lang: str | None = None
    target_lang: str | None = None

    place = "pools/{}.jsonl"

    def needs(self, study: Study) -> Needs:
        if not self.source or not self.references:
            raise UserError("bind `source` and `references`")
        require_count("k", self.k)
        if self.max_sentences is not None:
            require_count("max_sentences", self.max_sentences)
        source, options = self._input(study)
        settings = chosen(self, "source", "references", "docids", "data_dir", "proposal", "channel")
        files = [source, *options.references, *([options.docids] if options.docids else [])]
        return Needs([settings, bool(self.docids)], files, self.models(study))

    def run(self, study: Study) -> Figures:
        documents = [
            replace(document, sentences=document.sentences[: self.max_sentences])
            for document in formats.read(*self._input(study)).documents
        ]
        sentences = len(references_of(documents))
        formats.write_pools(self.translator(study).propose_all(documents), self.output(study))
        return {"documents": len(documents), "sentences": sentences}

    def models(self, study: Study) -> list[str]:
        """The experts, then the channel."""
        return [study.locate(name, Train) for name in (*_listed(self.proposal), self.channel)]

    def translator(self, study: Study) -> Translator:
        *experts, channel = self.models(study)
        return Translator(
            proposal=experts,
            channel=channel,
            k=self.k,
            weights={"lm": 0},
            source_lang=self.source_lang,
            target_lang=self.target_lang,
        )

    def read(self, study: Study) -> Sequence[Pool]:
        return formats.read(self.output(study)).documents

    def _input(self, study: Study) -> tuple[str, formats.ReadOptions]:
        folder = text_folder(study, self.data_dir)
        return under(folder, self.source), formats.ReadOptions(
            docids=under(folder, self.docids) if self.docids else None,
            references=tuple(under(folder, path) for path in _listed(self.references)),
        )


@gin.configurable
@dataclass(frozen=True)
class Tune(Stage):
    """Defines a system, and finds its weights on the pool of the `Propose` stage named `pool`.

    The search starts at `weights`, and leaves the `fixed` ones alone. Mode "proposal" is the
    baseline: no other model, but a length reward of its own. A `dev_beam` below `beam` makes the
    tuning itself cheaper. `scores` maps names to functions of your own, as "module:function".
    With `vary`, as in "context", the pool's own models revise each draft.
    """

    pool: str = "dev"
    mode: str = "doc"
    lm: str = "lm"
    beam: int = 5
    grid: str = "wide"
    weights: Mapping[str, float] = field(default_factory=dict)
    fixed: Sequence[str] = ("lm",)
    scoring: Scoring = field(default_factory=Scoring)
    dev_beam: int | None = None
    scores: Mapping[str, str] | None = None
    vary: str | None = None

    place = "weights/{}.json"

    def needs(self, study: Study) -> Needs:
        require_choice("mode", self.mode, MODES)
        require_choice("grid", self.grid, GRIDS)
        require_count("beam", self.beam)
        if self.dev_beam is not None:
            require_count("dev_beam", self.dev_beam)
        pool = study.stage(self.pool, Propose).output(study)
        code = [*self.scoring.code, *self.scores_code]
        settings = chosen(self, "pool", "lm") | ({"code": code} if code else {})
        return Needs(settings, [pool], self.models(study))

    @property
    def scores_code(self) -> list[str]:
        return [code_fingerprint(load_function(name)) for name in (self.scores or {}).values()]

    def run(self, study: Study) -> Figures:
        pools, search = self.trial(study, study.stage(self.pool, Propose).read(study))
        metric = self.scoring.build(references_of(pools))
        if self.mode == "proposal":
            tuned = tune_baseline(pools, metric)
        else:
            start = self.translator(study).settings.weights
            decoder = replace(search, beam=self.dev_beam or self.beam)
            tuned = tune(pools, decoder, start, metric=metric, grid=self.grid, fixed=self.fixed)
        write_text(self.output(study), json.dumps(tuned.as_json(), indent=2) + "\n")
        return {"weights": tuned.weights.as_dict(), "dev_score": tuned.score}

    def models(self, study: Study) -> list[str]:
        """The LM, if the system has one."""
        has_lm = self.mode != "proposal" and needs_lm(Weights().updated(self.weights).as_dict())
        return [study.locate(self.lm, Train)] if has_lm else []

    def translator(self, study: Study) -> Translator:
        """The system, at the weights that tuning starts from."""
        models = self.models(study)
        weights = {**self.weights, **({} if models else {"lm": 0})}
        mode = self.mode if models else "doc"  # the baseline has a length reward
        lm = models[0] if models else None
        options: dict[str, Any] = {"lm": lm, "mode": mode, "beam": self.beam, "scores": self.scores}
        if not self.vary:
            return Translator(weights=weights, **options)
        proposing = study.stage(self.pool, Propose).translator(study).settings
        return Translator(proposing, weights={"lm": 1, **weights}, vary=self.vary, **options)

    def trial(self, study: Study, pools: Sequence[Pool]) -> tuple[list[Pool], DocumentSearch]:
        """The pools with all of this system's scores, and its search."""
        return self.translator(study).for_trials(pools)

    def read(self, study: Study) -> Weights:
        return Weights().updated(read_weights(self.output(study))["weights"])


@gin.configurable
@dataclass(frozen=True)
class Decode(Stage):
    """Translates `pool` with the system of the `Tune` stage named `tuned`, by default its own name.

    The output has the result format.
    """

    pool: str = "test"
    tuned: str | None = None

    place = "translations/{}.jsonl"

    def needs(self, study: Study) -> Needs:
        tuning = self.tuning(study)
        files = [self.proposing(study).output(study), tuning.output(study)]
        settings = [tuning.mode, tuning.beam, *tuning.scores_code, *filter(None, [tuning.vary])]
        return Needs(settings, files, tuning.models(study))

    def run(self, study: Study) -> Figures:
        pools, search, weights = self.trial(study)
        results = search.decode(pools, weights, self.label)
        write_text(self.output(study), "".join(f"{formats.result_to_json(r)}\n" for r in results))
        return {"sentences": len(translations_of(results))}

    def tuning(self, study: Study) -> Tune:
        return study.stage(self.tuned or self.name, Tune)

    def proposing(self, study: Study) -> Propose:
        return study.stage(self.pool, Propose)

    def pools(self, study: Study) -> Sequence[Pool]:
        return self.proposing(study).read(study)

    def trial(self, study: Study) -> tuple[list[Pool], DocumentSearch, Weights]:
        tuning = self.tuning(study)
        return *tuning.trial(study, self.pools(study)), tuning.read(study)

    def read(self, study: Study) -> list[str]:
        """Returns the translation of every sentence."""
        lines = formats.iter_lines(self.output(study))
        return [s["translation"] for line in lines for s in json.loads(line)["sentences"]]


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
