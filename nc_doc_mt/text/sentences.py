"""Splitting running text into sentences, for Chinese and for European languages.

In doubt the text stays whole: a model translates two sentences better than half of one.
"""

import re
from collections.abc import Iterator

from nc_doc_mt.text import wordlists

CJK = "\u3001-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff01-\uff65\U00020000-\U000323af"
_IS_CJK = re.compile(f"[{CJK}]")
_END = re.compile(r"[.!?…]*[。！？｡][!?。！？｡]*|[.!?…]+")
# German closes a quotation with “ or «, and French sets a space before ».
_CLOSERS = re.compile(r"""(?:["'”“’‘»«›‹)\]]|\s»(?=\s|$))*(?:\[\d+\])*""")
_CJK_CLOSERS = re.compile(r"[”’」』）)】〕\]]*")
_NEXT_WORD = re.compile(r"""\s+[-–—"'“”„‘‚«»‹›(\[¿¡\s]{0,6}(\w+|\S)""")
_WORD_BEFORE = re.compile(r"[\w.:/°-]*$")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.-?)+[^\W\d]{1,2}")
_ORDINAL = re.compile(r"\d{1,3}|[IVX]{1,5}|\d{1,2}\.(?:[-/]?\d{1,2})")
# Titles of works, and asides, may hold a sentence's end without ending the one around them.
_ENCLOSED = re.compile(r"《[^《》]{0,200}》|〈[^〈〉]{0,200}〉|（[^（）]{0,200}）|\([^()]{0,200}\)")
_CONTINUES = re.compile(r"\s*[，、；：。！？,;:]")
_AFTER_QUOTATION = re.compile(
    r"的(?!确)|之类|等等|[地这那](?:句|样|种|个)|[一二两三四]个?字|[とっ]"
)


def split_sentences(text: str, language: str | None = None) -> list[str]:
    """Returns a paragraph's sentences. The language is guessed where it is not given."""
    return [text[start:end] for start, end in sentence_spans(text, language)]


def sentence_spans(text: str, language: str | None = None) -> Iterator[tuple[int, int]]:
    """Yields where each sentence starts and ends. Only white space lies outside them."""
    start = 0
    for end in (*_ends(text, (language or guess_language(text))[:2].lower()), len(text)):
        part = text[start:end]
        if part.strip():
            yield end - len(part.lstrip()), start + len(part.rstrip())
        start = end


def guess_language(text: str) -> str:
    """Returns the European language whose commonest words the text uses most."""
    words = re.findall(r"\w+", text[:20_000].lower())
    common = wordlists.COMMON
    return max(common, key=lambda language: sum(word in common[language] for word in words))


def is_cjk(character: str) -> bool:
    return bool(_IS_CJK.match(character))


def join_lines(first: str, second: str) -> str:
    """Returns what stands for a line break inside a sentence: a space, or in Chinese nothing."""
    edges = first[-1:] + second[:1]
    unspaced = any(map(is_cjk, edges)) and not any(c.isascii() and c.isalnum() for c in edges)
    return "" if unspaced else " "


def _ends(text: str, language: str) -> Iterator[int]:
    enclosed = bytearray(len(text))
    for match in _ENCLOSED.finditer(text):
        previous = text[max(0, match.start() - 2) : match.start()].strip()[-1:]
        stands_alone = previous in ".!?。！？" and match[0][0] in "(（"
        if not stands_alone:
            enclosed[match.start() : match.end()] = b"\1" * len(match[0])
    # Marks after the last word make no sentence of their own.
    words_end = next((i for i in reversed(range(len(text))) if text[i].isalnum()), 0)
    start, counted, quotes = 0, 0, 0
    for mark in _END.finditer(text, 0, words_end):
        quotes += text.count('"', counted, mark.start())
        counted = mark.start()
        if enclosed[mark.start()] or mark.start() < start:
            continue
        if _is_chinese_mark(text, mark):
            end = _chinese_end(text, mark, in_quotes=quotes % 2 == 1)
        else:
            end = _european_end(text, mark, start, language)
        if end and any(map(str.isalnum, text[max(start, mark.start() - 50) : mark.start()])):
            yield end
            start = end


def _is_chinese_mark(text: str, mark: re.Match[str]) -> bool:
    before = text[max(0, mark.start() - 3) : mark.start()].rstrip("”’\"')")[-1:]
    return any(map(is_cjk, mark[0])) or (is_cjk(before) and mark[0] != ".")


def _chinese_end(text: str, mark: re.Match[str], in_quotes: bool) -> int | None:
    if mark[0] == "…" or set(mark[0]) == {"."}:
        return None
    end = _skip(_CJK_CLOSERS, text, mark.end())
    if in_quotes and text.startswith('"', end):
        end = _skip(_CJK_CLOSERS, text, end + 1)
    quoted = end > mark.end()
    if _CONTINUES.match(text, end) or (quoted and _AFTER_QUOTATION.match(text, end)):
        return None
    return end


def _european_end(text: str, mark: re.Match[str], start: int, language: str) -> int | None:
    end = _skip(_CLOSERS, text, mark.end())
    following = _NEXT_WORD.match(text, end)
    if not following or following[1][0].islower() or following[1] in ",;:.!?…":
        return None
    if mark[0] != "." or end > mark.end():
        return end
    before = text[max(start, mark.start() - 40) : mark.start()]
    word = _WORD_BEFORE.findall(before)[0]
    if word == before.strip() and re.fullmatch(r"[\d.]{1,8}|[IVX]+|[A-Za-z]", word):
        return None  # The number of an item in a list.
    opens = following[1].lower() in wordlists.openers(language) or is_cjk(following[1])
    if text.startswith(".", following.end()) and len(following[1]) == 1:
        opens = False
    return end if _full_stop_ends(before, word, following[1], opens, language) else None


def _full_stop_ends(before: str, word: str, following: str, opens: bool, language: str) -> bool:
    """`opens` says that the following word is one that is capitalised only to open a sentence."""
    listed = {word, word.lower()} & wordlists.never_final(language)
    if listed or wordlists.NEVER_FINAL_PHRASE.search(before):
        return False
    if word.lower() in wordlists.BEFORE_NUMBER and following[0].isdigit():
        return False
    abbreviated = (
        word in wordlists.MAY_BE_FINAL
        or (len(word) == 1 and word.isalpha())
        or _DOTTED.fullmatch(word)
        or word.endswith(("str", "Str"))
    )
    ordinal = language in wordlists.ORDINAL_LANGUAGES and _ORDINAL.fullmatch(word)
    return opens or not (abbreviated or ordinal)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
