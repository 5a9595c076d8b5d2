"""The paper's analyses as stages. Each is a table of systems that `Decode` stages have run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import gin

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.perplexity import perplexity
from nc_doc_mt.evaluation.pools import diversity, reference_rate, with_references
from nc_doc_mt.evaluation.trials import KS, ablate, nbest_curve
from nc_doc_mt.experiments import synthetic
from nc_doc_mt.experiments.decoding import Propose
from nc_doc_mt.experiments.stage import Needs, Study
from nc_doc_mt.experiments.tables import Row, Table, score_cells


@gin.configurable
@dataclass(frozen=True)
class Curve(Table):
    """Each system's score when it keeps only the best K candidates, for each of `ks`."""

    ks: Sequence[int] = KS
    x_axis = "K"

    def rows(self, study: Study) -> list[Row]:
        metric = self.metric(study)
        return [
            {"system": label, "K": point.k, **score_cells(metric, point.estimate)}
            for label, decode in self.decodes(study).items()
            for point in nbest_curve(*decode.trial(study), ks=self.ks, metric=metric)
        ]


@gin.configurable
@dataclass(frozen=True)
class Perplexity(Table):
    """Each system's score, beside its LM's perplexity per word on the first references."""

    x_axis = "perplexity"

    def needs(self, study: Study) -> Needs:
        needs = super().needs(study)
        for label, decode in self.decodes(study).items():
            if not decode.tuning(study).models(study):
                raise UserError(f"the system {label!r} has no language model")
        return needs

    def rows(self, study: Study) -> list[Row]:
        rows = self.scored_rows(study)
        for row, decode in zip(rows, self.decodes(study).values(), strict=True):
            tuning, pools = decode.tuning(study), decode.pools(study)
            lm, weights = tuning.translator(study).language_model, tuning.read(study)
            texts = [[text for s in p.sentences for text in s.references[:1]] for p in pools]
            row["perplexity"] = perplexity(lm, texts, in_context=tuning.mode == "doc").per_word
            row["channel : LM"] = weights.channel / weights.lm if weights.lm else None
        return rows


@gin.configurable
@dataclass(frozen=True)
class Ablation(Table):
    """Each system with some of its models left out, and its weights tuned again on dev."""

    def needs(self, study: Study) -> Needs:
        needs = super().needs(study)
        tunings = [decode.tuning(study) for decode in self.decodes(study).values()]
        dev = [study.stage(tuning.pool, Propose).output(study) for tuning in tunings]
        beams = [tuning.dev_beam for tuning in tunings if tuning.dev_beam]
        return replace(needs, settings=[*needs.settings, *beams], files=[*needs.files, *dev])

    def rows(self, study: Study) -> list[Row]:
        metric, rows = self.metric(study), []
        for label, decode in self.decodes(study).items():
            tuning, (pools, decoder, weights) = decode.tuning(study), decode.trial(study)
            dev, _ = tuning.trial(study, study.stage(tuning.pool, Propose).read(study))
            # A model whose weight was tuned to 0 may still matter once another is left out.
            unused = [name for name in ("proposal", "channel") if not getattr(weights, name)]
            start = weights.updated(dict.fromkeys(unused, 1.0))
            dev_beam = tuning.dev_beam
            for row in ablate(pools, decoder, start, dev=dev, dev_beam=dev_beam, metric=metric):
                cells = score_cells(metric, row.estimate)
                rows.append({"system": label, "models": row.name, **cells, "weights": row.weights})
        return rows


@gin.configurable
@dataclass(frozen=True)
class Oracle(Table):
    """How often each system chooses a reference that is mixed into its pool."""

    def needs(self, study: Study) -> Needs:
        needs = super().needs(study)
        proposing = [decode.proposing(study) for decode in self.decodes(study).values()]
        scorers = [model for stage in proposing for model in stage.models(study)]
        return replace(needs, models=[*needs.models, *scorers])

    def rows(self, study: Study) -> list[Row]:
        mixed: dict[str, list[Pool]] = {}
        rows = []
        for label, decode in self.decodes(study).items():
            if decode.pool not in mixed:
                mixed[decode.pool] = self._mixed(decode.proposing(study), study)
            tuning = decode.tuning(study)
            pools, search = tuning.trial(study, mixed[decode.pool])
            results = search.decode(pools, tuning.read(study), label)
            rate = reference_rate(results)
            rows.append({"system": label, "chosen %": rate.percent, "95% interval": rate.interval})
        return rows

    def _mixed(self, proposing: Propose, study: Study) -> list[Pool]:
        translator, pools = proposing.translator(study), proposing.read(study)
        if self.scoring.lowercase:  # else a reference would tie with its lower-cased twin, and lose
            pools = [_lower_references(pool) for pool in pools]
        return translator.for_trials([*map(with_references, pools)])[0]


def _lower_references(pool: Pool) -> Pool:
    lowered = (replace(s, references=tuple(map(str.lower, s.references))) for s in pool.sentences)
    return replace(pool, sentences=tuple(lowered))


@gin.configurable
@dataclass(frozen=True)
class Diversity(Table):
    """Each system's score, beside the pairwise BLEU of its pool: the lower, the more diverse."""

    x_axis = "pairwise BLEU"

    def rows(self, study: Study) -> list[Row]:
        rows = self.scored_rows(study)
        for row, decode in zip(rows, self.decodes(study).values(), strict=True):
            found = diversity(decode.pools(study))
            row |= {"pairwise BLEU": found.pairwise_bleu, "candidates": found.candidates}
        return rows


@gin.configurable
@dataclass(frozen=True)
class Choices(Table):
    """In the synthetic language, the percentage of context-dependent choices made rightly."""

    def rows(self, study: Study) -> list[Row]:
        references = [texts[0] for texts in self.references(study)]
        if not any(map(synthetic.choices_made, references)):
            raise UserError(f"{self.label}: the references are not in the synthetic language")
        shares = {
            label: synthetic.choice_accuracy(decode.read(study), references)
            for label, decode in self.decodes(study).items()
        }
        chance = synthetic.CHANCE
        shares["chance"] = {**chance, "all": sum(chance.values()) / len(chance)}
        return [
            {"system": label, **{kind: 100 * share for kind, share in by_kind.items()}}
            for label, by_kind in shares.items()
        ]
