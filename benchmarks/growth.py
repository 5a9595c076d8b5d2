"""What the program costs on the least input, and how that grows with ten times as much."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import huggingface_hub

from benchmarks.measuring import PROGRAMS, cold_and_warm, run
from nc_doc_mt import Document, formats
from nc_doc_mt.experiments.tables import Row
from nc_doc_mt.pipeline.settings import configured

_STARTS = 3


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


def scaling(pool: Document, work: Path) -> list[Row]:
    """`rerank --search fast` on a scored pool, and on ten copies: joined, and as documents."""
    copies = [replace(pool, id=str(number)) for number in range(10)]
    joined = tuple(itertools.chain.from_iterable(copy.sentences for copy in copies))
    inputs: dict[str, Sequence[Document]] = {
        "one document": [pool],
        "ten times as long": [replace(pool, sentences=joined)],
        "ten documents": copies,
    }
    path, runs = work / "scaling.jsonl", {}
    command = "nc_doc_mt", "rerank", path, "--preset", "de-en", "--search", "fast", "--no-cache"
    for label, documents in inputs.items():
        formats.write_pools(documents, path)
        _, runs[label] = cold_and_warm(*command)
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
