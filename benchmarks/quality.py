"""BLEU of the de-en preset, with its own weights, on every third document of WMT22."""

from benchmarks import wmt
from nc_doc_mt import Translator
from nc_doc_mt.experiments.results import markdown_table
from nc_doc_mt.experiments.tables import score_cells
from nc_doc_mt.metrics import Metric, compare, references_of
from nc_doc_mt.search.cache import CachedScorer
from nc_doc_mt.search.decoder import Decoder, translations_of
from nc_doc_mt.search.shortcut import Shortcut


def main() -> None:
    args = wmt.arguments(__doc__).parse_args()
    translator = Translator.from_preset("de-en")
    documents = [wmt.beginning(document, 10) for document in wmt.wmt22(args.data)[::3]]
    pools = wmt.pools(documents, wmt.translator(wmt.BASE, k=translator.settings.k), args.work)
    lm, weights = CachedScorer(translator.language_model), translator.settings.weights
    decoders = {
        "proposal": Decoder(mode="proposal"),
        "sent-reranker": Decoder(lm, "sent"),
        "doc-reranker": Decoder(lm),
        "doc-reranker, fast": Decoder(lm, shortcut=Shortcut()),
    }
    outputs = {name: translations_of(d.decode(pools, weights)) for name, d in decoders.items()}
    references, metric = references_of(pools), Metric()
    estimates = compare(list(outputs.values()), references, metric)
    rows = [
        {
            "system": name,
            **score_cells(metric, estimate),
            "choices as doc-reranker": sum(map(str.__eq__, texts, outputs["doc-reranker"])),
        }
        for (name, texts), estimate in zip(outputs.items(), estimates, strict=True)
    ]
    print(f"{len(pools)} documents, {len(references)} sentences; {estimates[0].signature}\n")
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
