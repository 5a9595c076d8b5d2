"""How often the de-en preset gets a passage's last pronoun right, and why it fails."""

import collections
from collections.abc import Sequence
from dataclasses import replace

from benchmarks import wmt
from nc_doc_mt import Document, DocumentResult, formats
from nc_doc_mt.core.pools import without_variants
from nc_doc_mt.evaluation.pronouns import has_pronoun
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.text.pronouns.personal import mentions


def is_right(result: DocumentResult) -> bool:
    return has_pronoun(result.translations[-1], result.extra["expected"])


def is_offered(pool: Document) -> bool:
    return any(has_pronoun(c.text, pool.extra["expected"]) for c in pool.sentences[-1].candidates)


def after_reference(passage: Document) -> Document:
    """The passage with all but its last sentence pinned to the reference."""
    *earlier, last = passage.sentences
    pinned = (replace(s, pinned=s.references[0]) for s in earlier)
    return replace(passage, id=f"{passage.id}.pinned", sentences=(*pinned, last))


def cause(pool: Document, result: DocumentResult, helped: DocumentResult) -> str:
    """Why `result` is wrong. `helped` is the choice after the reference as context."""
    if not is_offered(pool):
        return "no candidate has that pronoun alone"
    if pool.extra["expected"] in mentions(result.translations[-1]):
        return "the choice has it, and another pronoun too"
    if is_right(helped):
        return "right after the reference as context"
    return "wrong even then"


def _row(name: str, outcomes: Sequence[bool]) -> dict[str, object]:
    rate = Rate(sum(outcomes), len(outcomes))
    return {"": name, "right": rate.hits, "percent": rate.percent, "95% interval": rate.interval}


def main() -> None:
    parser = wmt.arguments(__doc__, data="a file of passages, each with its `expected` pronoun")
    wmt.add_model(parser)
    parser.add_argument("--fast", action="store_true", help="only `translate --search fast`")
    args = parser.parse_args()
    passages = formats.read(args.data).documents
    if args.fast:
        found = wmt.preset(args.model, search="fast").translate_all(passages)
        print(markdown_table([_row("--search fast", list(map(is_right, found)))]))
        return
    pools = wmt.varied(passages, args.model, args.work)
    translator = wmt.preset(args.model)
    search, weights = translator.search(), translator.settings.weights
    results = {
        mode: replace(search, mode=mode).decode(pools, weights)
        for mode in ("proposal", "sent", "doc")
    }
    wrong = [(p, r) for p, r in zip(pools, results["doc"], strict=True) if not is_right(r)]
    causes = collections.Counter(
        cause(pool, result, search.run(after_reference(pool), weights)) for pool, result in wrong
    )
    rows = [_row(f"--mode {mode}", list(map(is_right, found))) for mode, found in results.items()]
    rows.append(_row("in the 16-best", [is_offered(without_variants(pool)) for pool in pools]))
    rows.append(_row("with variants", list(map(is_offered, pools))))
    print(f"{len(pools)} passages\n\n{markdown_table(rows)}\n")
    print(markdown_table([{"cause": name, "passages": n} for name, n in causes.most_common()]))


if __name__ == "__main__":
    main()
