"""Dropping the candidates that lose part of their source, and repairing them if all do."""

import collections
import difflib
import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import regex
from anyascii import anyascii

from nc_doc_mt.core.documents import Candidate, Pool
from nc_doc_mt.core.pools import open_sentences, with_candidates
from nc_doc_mt.protection.marks import Marked
from nc_doc_mt.protection.masks import Kept, Mask, Masker
from nc_doc_mt.text.dictionary import is_word
from nc_doc_mt.text.numbers import lost_numbers, with_right_numbers
from nc_doc_mt.text.places import Places
from nc_doc_mt.text.spans import protected_spans, without_spans
from nc_doc_mt.text.words import split_words

_FILLED_IN_TURN = regex.compile(r"%[^$(%]*[a-z@]|\{\}")  # printf takes its values in order
_ALIKE = 0.7  # of a name and its misspelling

logger = logging.getLogger(__name__)


def mend(pool: Pool, masker: Masker, target_language: str, quiet: bool = False) -> Pool:
    """Leaves each sentence the candidates with the fewest faults, and warns if they have any."""
    changes = {}
    for index in open_sentences(pool):
        sentence = pool.sentences[index]
        if given := [c for c in sentence.candidates if c.text.strip()]:
            mask = masker.mask(sentence.source.strip())
            best, warnings = _best(given, mask, target_language)
            if best != given:
                changes[index] = best
            for warning in () if quiet else warnings:
                logger.warning("warning: %s: %s", pool.locate(index), warning)
    return with_candidates(pool, changes)


def _best(
    candidates: Sequence[Candidate], mask: Mask, language: str
) -> tuple[list[Candidate], list[str]]:
    texts = [_tidied(candidate.text, mask) for candidate in candidates]
    faults = [_faults(text, mask, language) for text in texts]
    fewest = min(faults)
    best = [
        (c, t) for c, t, count in zip(candidates, texts, faults, strict=True) if count == fewest
    ]
    warnings = []
    if fewest == math.inf:
        warnings.append("the only candidate is the source itself, untranslated")
    elif fewest:
        first = best[0][1]
        best = [(candidate, _repaired(text, mask)) for candidate, text in best]
        warnings = _warnings(first, best[0][1], mask)
    return [replace(candidate, text=text) for candidate, text in best], warnings


def _tidied(text: str, mask: Mask) -> str:
    """Repairs what takes no guess: the letters of names, spans that repeat, tags and emoji."""
    if text.strip() == mask.source:
        return text
    text = mask.respelled(text)
    allowed = collections.Counter(each.text for each in mask.kept)
    names = {each.text for each in mask.kept if each.is_name}  # one may replace a pronoun
    found = mask.occurrences(text)
    counts = collections.Counter(match[0] for match in found)
    for match in reversed(found):
        if counts[match[0]] > allowed[match[0]] and match[0] not in names:
            text = (text[: match.start()].rstrip() + text[match.end() :]).strip()
            counts[match[0]] -= 1
    return mask.marked.put_into(text)


def _faults(text: str, mask: Mask, language: str) -> float:
    if _is_untranslated(text, mask, language):
        return math.inf
    lost = len(_lost(text, mask)) + lost_numbers(mask.marked.plain, text)
    return lost + _is_reordered(text, mask)


def _lost(text: str, mask: Mask) -> list[Kept]:
    if not mask.kept or text.strip() == mask.source:
        return []
    left, lost = collections.Counter(m[0] for m in mask.occurrences(Marked.of(text).plain)), []
    for each in mask.kept:
        left[each.text] -= 1
        lost += [each] if left[each.text] < 0 else []
    return lost


def _is_reordered(text: str, mask: Mask) -> bool:
    ours = [each.text for each in mask.kept if _FILLED_IN_TURN.fullmatch(each.text)]
    theirs = [match[0] for match in mask.occurrences(text) if match[0] in ours]
    return len(ours) == len(theirs) and ours != theirs


def _is_untranslated(text: str, mask: Mask, language: str) -> bool:
    """A copy of a sentence. That of a name, a title or target-language words may be right."""
    if text.strip() != mask.source and text.strip().lower() != mask.marked.plain.lower():
        return False
    pieces = split_words(without_spans(mask.shown))
    words = [word for piece in pieces for word in regex.findall(r"\b\p{L}+\b", piece)]
    small = sum(not word[0].isupper() for word in words)
    is_sentence = small > len(words) / 2 or (small and regex.search(r"[.!?。！？]\W*$", mask.shown))
    return bool(len(words) > 1 and is_sentence) and not all(is_word(w, language) for w in words)


def _repaired(text: str, mask: Mask) -> str:
    text = with_right_numbers(mask.marked.plain, text)
    for each in _lost(text, mask):
        if changed := _changed_form(each, text, mask):
            text = text[: changed[0]] + each.text + text[changed[1] :]
        else:
            text = mask.marked.put_into(_inserted(each, Marked.of(text).plain, mask))
    return text


def _changed_form(each: Kept, text: str, mask: Mask) -> tuple[int, int] | None:
    """Where the text has a misspelling of a name, or a link or the like that the source has not."""
    if each.is_name:
        spans = [match.span() for match in regex.finditer(r"\b\p{Lu}\p{L}+", text)]
    else:
        spans = [span for span in protected_spans(text) if Marked.of(text[slice(*span)]).plain]
    known = {kept.text for kept in mask.kept}
    likeness = {
        span: difflib.SequenceMatcher(None, anyascii(each.text), anyascii(found)).ratio()
        for span in spans
        if (found := text[slice(*span)]) not in known
    }
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best and likeness[best] >= (_ALIKE if each.is_name else 0) else None


def _inserted(each: Kept, text: str, mask: Mask) -> str:
    """By its place in the source. A name replaces one there that the source does not have."""
    source = mask.marked.plain
    places = Places(source[: each.offset] + " " + source[each.offset + len(each.text) :], text)
    gap = places.gap(each.offset, leans_right=False)
    for word in places.translation[max(1, gap - 1) : gap + 1] if each.is_name else ():
        if regex.fullmatch(r"\p{Lu}\p{Ll}{3,}", word.text) and word.text not in source:
            return text[: word.start] + each.text + text[word.end :]
    at = places.offset(gap, leans_right=False)
    space = "" if regex.match(r"[\s,.;:!?)]|$", text, pos=at) else " "
    return f"{text[:at]} {each.text}{space}{text[at:]}".strip()


def _warnings(before: str, after: str, mask: Mask) -> list[str]:
    warnings, source = [], mask.marked.plain
    if lost := _lost(before, mask):
        texts = ", ".join(repr(each.text) for each in lost)
        warnings.append(f"no candidate kept {texts}; check where it was put back")
    if lost_numbers(source, after):
        warnings.append("no candidate has all of the source's numbers")
    elif lost_numbers(source, before):
        warnings.append("no candidate kept a number; check where it was put back")
    if _is_reordered(after, mask):
        warnings.append("placeholders that are filled in turn have changed their order")
    return warnings
