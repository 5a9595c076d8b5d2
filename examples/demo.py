"""Translates a short text, and shows what context changed.

usage: python examples/demo.py [PRESET]
"""

import sys
from pathlib import Path

from nc_doc_mt import Translator


def main(preset: str = "de-en") -> None:
    text = Path(__file__).with_name("bridge.de.txt").read_text("utf-8").splitlines()
    print(f"Translating with {preset}. The first run downloads the models.", file=sys.stderr)
    translator = Translator.from_preset(preset)
    pool = translator.propose(text)
    alone = Translator.from_preset(preset, mode="sent").rerank(pool).translations
    together = translator.rerank(pool).translations
    for source, first, final in zip(text, alone, together, strict=True):
        print(f"\n{source}\n  alone       {first}")
        print(f"{' ' if first == final else '*'} in context  {final}")
    print("\n* marks where context changed the choice. Models and weights are the same.")


if __name__ == "__main__":
    main(*sys.argv[1:])
