"""One stage by one contender, in a process of its own: STAGE CONTENDER POOL.jsonl.

Prints the output, the seconds that the work took once the model was loaded, and the peak memory.
"""

import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from nc_doc_mt import formats
from nc_doc_mt.allocator import keep_freed_memory
from nc_doc_mt.documents import Pool
from nc_doc_mt.protocols import Passage
from nc_doc_mt.search.beam import search
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.search.shortcut import Shortcut

K, BEAM = 50, 5
MT, LM = "google/flan-t5-base", "openai-community/gpt2"
FORWARD, BACKWARD = "translate German to English: ", "translate English to German: "

Work = Callable[[], list[Any]]


def _search(contender: str, pools: Sequence[Pool]) -> Work:
    lm: Any
    if contender == "PyTorch":
        from benchmarks.peers import TorchScorer

        lm = TorchScorer(LM)
    else:
        from nc_doc_mt import Translator

        lm = Translator(lm=LM).language_model
    shortcut = Shortcut() if contender == "fast" else None
    return lambda: [
        text
        for pool in pools
        for text in search(pool, lm, Weights(), beam=BEAM, shortcut=shortcut).translations
    ]


def _translation(stage: str, contender: str, pools: Sequence[Pool], folder: Path) -> Work:
    sentences = [sentence for pool in pools for sentence in pool.sentences]
    inputs = [candidate.text for sentence in sentences for candidate in sentence.candidates]
    outputs = [sentence.source for sentence in sentences for _ in sentence.candidates]
    if contender == "ours":
        from nc_doc_mt.checkpoints.load import load_model
        from nc_doc_mt.inference.pair_scorer import PackedPairScorer
        from nc_doc_mt.inference.proposer import BeamProposer

        if stage == "channel":
            scorer = PackedPairScorer(load_model(MT, "en", "de"))
            return lambda: scorer.score(list(map(Passage, inputs)), outputs).tolist()
        proposer = BeamProposer(load_model(MT, "de", "en"))
        passages = [Passage(sentence.source) for sentence in sentences]
        return lambda: [[c.text for c in pool] for pool in proposer.propose(passages, K)]

    from benchmarks.peers import CTranslate2, Transformers

    peer = Transformers(MT) if contender == "transformers" else CTranslate2(MT, folder / "int8")
    if stage == "channel":
        return lambda: peer.score([BACKWARD + text for text in inputs], outputs)
    return lambda: peer.propose([FORWARD + sentence.source for sentence in sentences], K)


def main() -> None:
    stage, contender, path = sys.argv[1:]
    keep_freed_memory()  # as the program does; the peers have it too
    pools = formats.read(path).documents
    if stage == "search":
        work = _search(contender, pools)
    else:
        work = _translation(stage, contender, pools, Path(path).parent)
    started = time.perf_counter()
    output = work()
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gib = peak / 2 ** (30 if sys.platform == "darwin" else 20)
    print(json.dumps({"seconds": seconds, "gib": gib, "output": output}))


if __name__ == "__main__":
    main()
