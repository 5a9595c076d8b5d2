"""What the program costs on the least input, and how that grows with ten times as much."""

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import huggingface_hub

from benchmarks.contender import BEAM, PAPERS_SCORES
from benchmarks.measuring import PROGRAMS, run, warm
from nc_doc_mt import Document, formats
from nc_doc_mt.experiments.tables import Row
from nc_doc_mt.pipeline.settings import configured

_STARTS, _SENTENCES = 9, 12


def start_up() -> list[Row]:
    """Two words at K = 1, which is hardly any work. The cold run fills a new compile cache."""
    preset = configured("de-en-small")
    names = str(preset.channel), str(preset.lm)
    weights = [huggingface_hub.hf_hub_download(name, "model.safetensors") for name in names]
    with tempfile.TemporaryDirectory() as folder:
        source, environment = Path(folder, "source.de"), {PROGRAMS: str(Path(folder, "programs"))}
        source.write_text("Guten Morgen.\n")
        command = "nc_doc_mt", "translate", source, "--preset", "de-en-small", "-k", 1, "--no-cache"
        cold = run(*command, environment=environment).seconds
        pairs = [  # in turn, since a shared machine's speed drifts
            (run("benchmarks.bare_start", *weights), run(*command, environment=environment))
            for _ in range(_STARTS)
        ]
    bare, later = (statistics.median(p.seconds for p in side) for side in zip(*pairs, strict=True))
    starts = {"import JAX, read the weights": bare, "cold": cold, "warm": later}
    return [{"start": label, "seconds": s, "ratio": s / bare} for label, s in starts.items()]


def scaling(pools: Path, work: Path) -> list[Row]:
    """`rerank --search fast` on 12 sentences, and on ten copies of them as one document.

    Five candidates a sentence fill the beam, whose caches are what grows.
    """
    given = [sentence for pool in formats.read(pools).documents for sentence in pool.sentences]
    sentences = tuple(replace(s, candidates=s.candidates[:BEAM]) for s in given[:_SENTENCES])
    path, runs = work / "scaling.jsonl", {}
    options = "--preset", PAPERS_SCORES, "--search", "fast", "--no-cache"
    for label, copies in ("one document", 1), ("ten times as long", 10):
        formats.write_pools([Document("1", sentences * copies)], path)
        runs[label] = warm("nc_doc_mt", "rerank", path, *options)
    first = runs["one document"]
    return [
        {
            "input": label,
            "seconds": found.seconds,
            "times as long": found.seconds / first.seconds,
            "peak GiB": found.gib,
            "times the memory": found.gib / first.gib,
        }
        for label, found in runs.items()
    ]
