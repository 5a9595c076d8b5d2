"""Each stage against its peers, at K = 50 and B = 5, on the same news documents."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import wmt
from benchmarks.contender import K
from nc_doc_mt import formats
from nc_doc_mt.experiments.results import markdown_table

# The first of each stage is the baseline.
CONTENDERS = {
    "search": ("PyTorch", "exact", "fast"),
    "proposal": ("transformers", "ours", "CTranslate2"),
    "channel": ("transformers", "ours", "CTranslate2"),
}


def run(stage: str, contender: str, pool: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "benchmarks.contender", stage, contender, str(pool)]
    started = time.perf_counter()
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return {**json.loads(printed), "process": time.perf_counter() - started}


def agreement(stage: str, found: list[Any], baseline: list[Any]) -> str:
    pairs = list(zip(found, baseline, strict=True))
    if stage == "search":
        return f"{sum(a == b for a, b in pairs)} of {len(pairs)} choices"
    if stage == "proposal":
        return f"{np.mean([len({*a} & {*b}) / len({*b}) for a, b in pairs]):.0%} of candidates"
    return f"within {max(abs(a - b) for a, b in pairs):.2g}"


def main() -> None:
    parser = wmt.arguments(__doc__)
    parser.add_argument("--documents", type=int, default=2)
    parser.add_argument("--sentences", type=int, default=6, help="of each document")
    parser.add_argument("--stages", nargs="*", choices=CONTENDERS, default=list(CONTENDERS))
    args = parser.parse_args()
    news = [wmt.beginning(d, args.sentences) for d in wmt.wmt22(args.data) if wmt.is_news(d)]
    news = [d for d in news if len(d.sentences) == args.sentences][: args.documents]
    pool = args.work / f"news.{args.documents}x{args.sentences}.jsonl"
    if not pool.exists():
        formats.write_pools(wmt.pools(news, wmt.translator(wmt.BASE, k=K), args.work), pool)
    rows = []
    for stage in args.stages:
        for contender in CONTENDERS[stage]:
            # A first run fills the compile cache, or converts the model.
            warmed = pool.with_suffix(f".{stage}.{contender}.warm")
            if contender != CONTENDERS[stage][0] and not warmed.exists():
                run(stage, contender, pool)
                warmed.touch()
            found = run(stage, contender, pool)
            if contender == CONTENDERS[stage][0]:
                baseline = found
            rows.append(
                {
                    "stage": stage,
                    "by": contender,
                    "work (s)": found["seconds"],
                    "times as fast": baseline["seconds"] / found["seconds"],
                    "process (s)": found["process"],
                    "process, times as fast": baseline["process"] / found["process"],
                    "peak GiB": found["gib"],
                    "same as the first": agreement(stage, found["output"], baseline["output"]),
                }
            )
            print(rows[-1], file=sys.stderr)
    if rows:
        print(markdown_table(rows))


if __name__ == "__main__":
    main()
