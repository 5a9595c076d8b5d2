"""The stretches of a sentence that are not language, and that a translation must keep."""

from collections.abc import Callable, Iterable

import regex

# Chinese and Japanese go on after a link without a space, so their characters end one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef"
_WORD = rf"[\w--[{UNSPACED}]]"
_START, _END = rf"(?<!{_WORD})", rf"(?!{_WORD})"
_IN_LINK = rf"[^\s<>\"„“”«»()\[\]{{}}`\p{{Emoji_Presentation}}{UNSPACED}]"
_LINK_REST = rf"(?:{_IN_LINK}|\({_IN_LINK}*\)|\{{{_IN_LINK}*\}})+(?<![.,;:!?'‘’…*])"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
_PART = rf"[{_WORD}.+~-]+"
_ENDINGS = (
    "com|org|net|edu|gov|info|io|eu|de|at|ch|fr|uk|cn|"
    "txt|md|pdf|docx?|xlsx?|csv|tsv|jsonl?|ya?ml|toml|ini|xml|html?|css|js|py|sh|exe|zip|png|jpe?g"
)

TAG = (
    r"</?[A-Za-z][\w:.-]*+(?:\s[^<>]{0,500})?/?>|<\d[\d:.]++>|<!--.{0,500}?-->"
    r"|\{\\[^{}]*+\}"  # a subtitle's style or position
)
EMOJI = (
    r"(?:(?=\p{Emoji_Presentation}|\p{Emoji}[\ufe0f\u20e3]|[\p{Extended_Pictographic}--[©®™]])\X)"
    r"|[♩-♬]"
)
_CODE = (
    r"``[^`].{0,500}?``|`[^`]++`",
    rf"(?<![{_WORD}/.~<])(?:~|\.\.?)?(?:/{_PART}){{2,}}/?(?<!\.)",
    rf"{_START}[A-Z]:(?:\\{_PART})+(?<!\.)",
    rf"(?<![{_WORD}-])--[a-z][a-z0-9]++(?:-[a-z0-9]++)*{_END}",
    rf"(?<![{_WORD}.]){_NAME}(?:\.{_NAME})*+\(\)",
    # German writes Lehrer_innen for teachers of any gender.
    rf"{_START}[A-Za-z][A-Za-z0-9]*+(?!_in(?:nen)?\b)(?:_[A-Za-z0-9]++)++(?:\.[a-z]++)?{_END}",
)
_LINKS = (
    rf"{_START}(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|mailto:|www\.){_LINK_REST}",
    rf"(?<![{_WORD}.+-])[{_WORD}.+-]++@[{_WORD}-]++(?:\.[{_WORD}-]++)+",
    rf"(?<![{_WORD}./-])(?:[{_WORD}-]++[./]){{1,12}}(?<=\.)(?:{_ENDINGS}){_END}(?:/{_LINK_REST}|/)?",
)
_PLACEHOLDERS = (
    r"\{\{[^{}]*+\}\}|\{%[^{}]*%\}|[$%#]?\{[^{}\s]*+\}|\{\w++, ?\w++(?:, ?[^{}]++)?\}",
    rf"%{_NAME}%|#[A-Z][A-Z_0-9]*+#|{_START}\$[A-Z_][A-Z_0-9]++{_END}",
    # Not the German 20%ig, nor a percentage that has lost its space.
    rf"(?<!\d)%(?:\(\w++\)|\d++\$)?[-+0#]?\d*+(?:\.\d++)?l{{0,2}}[sdifuxXr@]{_END}",
    rf"(?<!\d ?)%\d{_END}",
    r"&(?:[a-z]{2,8}|#\d++|#x[0-9A-Fa-f]++);|\\N|(?<=\S)\\n|\\[nth](?![a-z])",
    rf"{_START}[@#](?=\p{{L}}){_WORD}++",
)
_SPAN = regex.compile("|".join([TAG, *_LINKS, *_PLACEHOLDERS, *_CODE, EMOJI]), regex.V1)

CODE, OPEN, CLOSE = "code", "open", "close"
_HALF = regex.compile(
    r"<(?P<closes>/)?(?P<name>[A-Za-z][\w:-]*)|\{\\(?P<name>[ibus])(?:1|(?P<closes>0?))\}"
)
_DEEPEST = 20  # unclosed tags that a closing one looks back over


def protected_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each link, address, piece of code, placeholder, tag and emoji."""
    return [match.span() for match in _SPAN.finditer(text)]


def without_spans(text: str) -> str:
    """The text with a space in place of each protected span."""
    return _SPAN.sub(" ", text)


def outside_spans(text: str, change: Callable[[str], str]) -> str:
    """The text with `change` applied to each stretch between its protected spans."""
    pieces, done = [], 0
    for start, end in protected_spans(text):
        pieces += [change(text[done:start]), text[start:end]]
        done = end
    return "".join([*pieces, change(text[done:])])


def half_of(tag: str) -> tuple[str, str]:
    """Whether a tag such as `<i>` or `{\\i0}` opens, closes or is a code; and its name."""
    if not (found := _HALF.match(tag)):
        return CODE, ""
    return CLOSE if found["closes"] is not None else OPEN, found["name"].lower()


def paired(halves: Iterable[tuple[str, str]]) -> dict[int, int]:
    """Given each tag's kind and name, maps the index of an opening tag to that of its closing one.

    Only properly nested pairs count.
    """
    pairs, unclosed = {}, list[tuple[str, int]]()
    for index, (kind, name) in enumerate(halves):
        if kind == OPEN:
            unclosed.append((name, index))
        elif kind == CLOSE:
            innermost_first = [other for other, _ in unclosed[:-_DEEPEST:-1]]
            if name in innermost_first:
                depth = len(unclosed) - 1 - innermost_first.index(name)
                pairs[unclosed[depth][1]] = index
                del unclosed[depth:]
    return pairs
