"""One stage by one contender, in a process of its own: STAGE CONTENDER POOL.jsonl [--load].

Prints the output, the seconds that the work took once the models were loaded and, for our own
stages, the operations that it needs. With --load it stops before the work.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.measuring import print_report
from nc_doc_mt import Candidate, formats
from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.pipeline.settings import configured, earlier_preset
from nc_doc_mt.search.beam import search
from nc_doc_mt.search.fast import FastSearch

K, BEAM = 50, 5
PAPERS_SCORES = str(earlier_preset("de-en"))  # no variants, and only the scores that peers have
PRESET = configured(PAPERS_SCORES)
MT, LM = str(PRESET.channel), str(PRESET.lm)
FORWARD, BACKWARD = "translate German to English: ", "translate English to German: "

Work = Callable[[], dict[str, Any]]


def choices(pools: Sequence[Pool], lm: Any, fast: bool = False) -> list[str]:
    shortcut = FastSearch() if fast else None
    results = (search(pool, lm, PRESET.weights, beam=BEAM, shortcut=shortcut) for pool in pools)
    return [text for result in results for text in result.translations]


def _our_search(contender: str, pools: Sequence[Pool]) -> Work:
    from benchmarks import operations
    from nc_doc_mt import Translator

    lm = Translator(lm=LM).language_model

    def work() -> dict[str, Any]:
        with operations.of_search() as count:
            return {"output": choices(pools, lm, contender == "fast"), "operations": count.useful}

    return work


def _our_translation(contender: str, pools: Sequence[Pool]) -> Work:
    from nc_doc_mt import Translator

    translator = Translator.from_preset(PAPERS_SCORES, k=K, beam=BEAM, search=contender)
    documents = [[sentence.source for sentence in pool.sentences] for pool in pools]
    return lambda: {"output": [t for d in documents for t in translator.translate(d).translations]}


def _our_pairs(stage: str, sources: Sequence[str], pairs: Sequence[tuple[str, str]]) -> Work:
    from benchmarks.operations import of_translation
    from nc_doc_mt.backends.jax.encoding import input_ids
    from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
    from nc_doc_mt.backends.jax.proposer import BeamProposer
    from nc_doc_mt.checkpoints.load import load_model

    model: Any = load_model(MT, *(("en", "de") if stage == "channel" else ("de", "en")))

    def operations(inputs: Sequence[str], outputs: Sequence[str]) -> int:
        read = sum(len(input_ids(model, ModelInput(text))) for text in inputs)
        written = sum(len(model.output_tokenizer.encode(text)) + 1 for text in outputs)
        return of_translation(model.module.config, read, written)

    candidates, repeated = zip(*pairs, strict=True)
    if stage == "channel":
        scorer, count = PackedPairScorer(model), operations(candidates, repeated)
        passages = list(map(ModelInput, candidates))
        return lambda: {"output": scorer.score(passages, repeated).tolist(), "operations": count}
    proposer, count = BeamProposer(model), operations(sources, candidates)

    def work() -> dict[str, Any]:
        found = proposer.propose(list(map(ModelInput, sources)), K)
        return {"output": [[c.text for c in pool] for pool in found], "operations": count}

    return work


def _pipeline(peer: Any, lm: Any, pool: Pool) -> list[str]:
    sources = [sentence.source for sentence in pool.sentences]
    found = peer.propose([FORWARD + source for source in sources], K)
    pairs = [(BACKWARD + t, s) for s, texts in zip(sources, found, strict=True) for t in texts]
    channel = iter(peer.score(*zip(*pairs, strict=True)))
    sentences = [
        replace(sentence, candidates=tuple(Candidate(t, p, next(channel)) for t, p in best.items()))
        for sentence, best in zip(pool.sentences, found, strict=True)
    ]
    return choices([replace(pool, sentences=tuple(sentences))], lm)


def _work(stage: str, contender: str, path: Path) -> Work:
    pools = formats.read(path).documents
    sentences = [sentence for pool in pools for sentence in pool.sentences]
    sources = [sentence.source for sentence in sentences]
    pairs = [(candidate.text, s.source) for s in sentences for candidate in s.candidates]
    if contender == "ours":
        return _our_pairs(stage, sources, pairs)
    if contender in ("exact", "fast"):
        return (_our_search if stage == "search" else _our_translation)(contender, pools)

    from benchmarks.peers import CTranslate2, TorchScorer, Transformers

    if stage == "search":
        lm = TorchScorer(LM)
        return lambda: {"output": choices(pools, lm)}
    in_float32 = contender == "transformers"
    peer = Transformers(MT) if in_float32 else CTranslate2(MT, path.parent / "int8")
    if stage == "channel":
        inputs, outputs = [BACKWARD + text for text, _ in pairs], [source for _, source in pairs]
        return lambda: {"output": peer.score(inputs, outputs)}
    if stage == "proposal":
        return lambda: {"output": peer.propose([FORWARD + source for source in sources], K)}
    lm = TorchScorer(LM)
    return lambda: {"output": [text for pool in pools for text in _pipeline(peer, lm, pool)]}


if __name__ == "__main__":
    loaded = _work(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    if "--load" not in sys.argv[4:]:
        print_report(loaded)
