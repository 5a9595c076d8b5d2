"""Raw text to ids and back, with any preprocessing inside. Both kinds of tokenizer have:

size               how many ids there are; a model's output layer may be padded beyond this
start_id           what a decoder reads first, or a language model before a document
end_ids            what follows every sentence; a translation model has exactly one
unknown_id         None where any text can be spelt
reserved_ids       never generated: padding, unknown, sentinels, but not `end_ids`
preprocessing      the steps before the text is cut into pieces
encode             the ids of one sentence, with neither its start nor its end
encode_line        the ids of a sentence and its end, as a language model reads them
encode_tokenized   finishes `encode` for many lines that `preprocessing.tokenize` has seen
decode             detokenised text, on one line
fingerprint, save
"""

from nc_doc_mt.core.files import PathLike, as_path
from nc_doc_mt.text import sentencepiece_tokenizer, trained_tokenizer

Tokenizer = trained_tokenizer.TrainedTokenizer | sentencepiece_tokenizer.SentencePieceTokenizer


def read_tokenizer(folder: PathLike) -> Tokenizer:
    """Reads what either kind of tokenizer saved."""
    if (as_path(folder) / sentencepiece_tokenizer.FILE_NAME).exists():
        return sentencepiece_tokenizer.load_sentencepiece(folder)
    return trained_tokenizer.load_tokenizer(folder)
