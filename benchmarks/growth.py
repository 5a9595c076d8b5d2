"""What the program costs on the least input, and how that grows with ten times as much."""

import tempfile
from dataclasses import replace
from pathlib import Path

import huggingface_hub

from benchmarks.contender import BEAM, PAPERS_SCORES
from benchmarks.measuring import PROGRAMS, cold_and_warm, run
from nc_doc_mt import Document, formats
from nc_doc_mt.experiments.tables import Row
from nc_doc_mt.pipeline.settings import configured

_STARTS, _SENTENCES = 3, 12


def start_up() -> list[Row]:
    """Two words at K = 1, which is hardly any work. The cold run fills a new compile cache."""
    preset = configured("de-en-small")
    names = str(preset.channel), str(preset.lm)
    weights = [huggingface_hub.hf_hub_download(name, "model.safetensors") for name in names]
    bare = min(run("benchmarks.bare_start", *weights).seconds for _ in range(_STARTS))
    rows: list[Row] = [
        {"start": "import JAX, read the weights", "seconds": bare, "ratio": 1.0, "compiled": None}
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, cache = Path(folder, "source.de"), Path(folder, "programs")
        source.write_text("Guten Morgen.\n")
        command = "nc_doc_mt", "translate", source, "--preset", "de-en-small", "-k", 1, "--no-cache"
        environment = {PROGRAMS: str(cache)}
        for label, count in ("cold", 1), ("warm", _STARTS):
            known = set(cache.glob("*"))
            seconds = min(run(*command, environment=environment).seconds for _ in range(count))
            compiled = len(set(cache.glob("*")) - known)
            rows.append(
                {"start": label, "seconds": seconds, "ratio": seconds / bare, "compiled": compiled}
            )
    return rows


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
        _, runs[label] = cold_and_warm("nc_doc_mt", "rerank", path, *options)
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
