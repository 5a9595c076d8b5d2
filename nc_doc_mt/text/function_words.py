"""The closed classes of English words."""

from collections.abc import Iterable


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


AUXILIARIES = _words(
    "am are ca can cannot could did do does had has have is may might must shall should was were "
    "will wo would"
)
ADVERBS = _words(
    "again all almost already also always both even ever first just later n't never not now often "
    "once only sometimes soon still then therefore thus too"
)
PREPOSITIONS = _words(
    "about above across against along among around at behind below beside between by down for "
    "from in inside into like near of off on onto out over through to toward towards under up "
    "upon with within without"
)
LINKS = _words(
    "after although and as because before but how if once or since so than that though unless "
    "until what when whenever where whether which while who whom why"
)
# No possessive stands before one of these.
NEVER_OWNED = _words(
    "a again alone an another any anything away back each enough everything here less more much "
    "no nothing now some something the then there these this those today tomorrow too very well "
    "yesterday"
)
_OTHERS = _words(
    "been being came come doing done during either else every few get gets getting going got "
    "having her hers herself him himself his however its itself last let made make makes many "
    "most next nor one other others our ours own per quite rather really said same say says she "
    "such take their theirs them themselves they thing things three two want way whose yes yet "
    "you your yours"
)
FUNCTION_WORDS = AUXILIARIES | ADVERBS | PREPOSITIONS | LINKS | NEVER_OWNED | _OTHERS


def is_english(texts: Iterable[str]) -> bool:
    """About half of the words of English text are function words, and few of another language's."""
    words = [word for text in texts for word in text.lower().split()]
    return 4 * sum(word in FUNCTION_WORDS for word in words) > len(words)
