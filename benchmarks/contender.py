"""One stage by one contender, in a process of its own: STAGE CONTENDER POOLS.jsonl [--load].

Prints the output, the seconds that the work took once the models were loaded and, for our own
search, the operations that it needs. With --load it stops before the work.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.measuring import print_report
from nc_doc_mt import Candidate, formats
from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.pools import with_candidates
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


def _search(contender: str, path: Path) -> Work:
    pools = formats.read(path).documents
    if contender == "peer":
        from benchmarks.peers import TorchScorer

        peer = TorchScorer(LM)
        return lambda: {"output": choices(pools, peer)}

    from benchmarks import operations
    from nc_doc_mt import Translator

    search, _, dtype = contender.partition(" in ")
    translator = Translator.from_preset(
        PAPERS_SCORES, beam=BEAM, search=search, dtype=dtype or None
    )
    results = translator.rerank_all(pools)
    translator.language_model.start()

    def work() -> dict[str, Any]:
        with operations.of_search() as count:
            texts = [text for result in results for text in result.translations]
        return {"output": texts, "operations": count.useful}

    return work


def _translate(contender: str, path: Path) -> Work:
    from nc_doc_mt import Translator

    translator = Translator.from_preset(PAPERS_SCORES, k=K, beam=BEAM, search=contender)
    results = translator.translate_all(formats.read(path).documents)
    return lambda: {"output": [text for result in results for text in result.translations]}


def _propose(_: str, path: Path) -> Work:
    """CTranslate2's proposal and channel, over all the documents at once."""
    from benchmarks.peers import CTranslate2

    peer, documents = CTranslate2(MT, path.parent / "int8"), formats.read(path).documents
    sources = [sentence.source for document in documents for sentence in document.sentences]

    def work() -> dict[str, Any]:
        found = peer.propose([FORWARD + source for source in sources], K)
        pairs = [(BACKWARD + t, s) for s, texts in zip(sources, found, strict=True) for t in texts]
        channel = iter(peer.score(*zip(*pairs, strict=True)))
        rows = iter([[Candidate(t, p, next(channel)) for t, p in row.items()] for row in found])
        pools = [
            with_candidates(d, {i: next(rows) for i in range(len(d.sentences))}) for d in documents
        ]
        formats.write_pools(pools, pools_of(path))
        return {}

    return work


def pools_of(documents: Path) -> Path:
    return documents.with_suffix(".pools.jsonl")


if __name__ == "__main__":
    stages = {"propose": _propose, "search": _search, "translate": _translate}
    loaded = stages[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
    if "--load" not in sys.argv[4:]:
        print_report(loaded)
