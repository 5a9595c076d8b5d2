"""What a translation model is shown in place of a sentence, and the way back."""

import functools
import itertools
import operator
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import regex
from anyascii import anyascii

from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.protection.marks import Marked
from nc_doc_mt.text.capitals import in_usual_case, is_in_capitals
from nc_doc_mt.text.spans import UNSPACED, outside_spans, protected_spans, without_spans

# Joiners are left alone: they change the spelling of Persian and of India's scripts.
_INVISIBLE = regex.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_PREFIXES = ("X", "Z", "Y", "J", "XZ", "XZYJ")  # Flan-T5 copies X1 more surely than [1] or #1
# Flan-T5 lacks some of these, but has learnt to translate the words that hold them.
_OWN_LETTERS = {"de": "äöüß", "fr": "àâæçéèêëîïôœùûÿ", "es": "áéíñóúü"}
_PIECE = regex.compile(
    rf"(?P<word>[\p{{L}}\p{{M}}--[{UNSPACED}]]+)|(?P<run>[[{UNSPACED}]&&\p{{L}}]+)"
    r"|(?P<sign>\d*[\p{S}\p{No}§¶†{}\\]+(?:(?<=§) )?\d*)",
    regex.V1,
)
_SPELT = r"[\p{Latin}\d_]"
_ENDS_GLUED = regex.compile(rf"(?s).{_SPELT}|\S[.,;:!?]")
_GOES_ON = regex.compile(r"[/.]\w")
_TEXT = operator.attrgetter("text")
_LATIN = regex.compile(r"\p{Latin}+")
_OTHER_SCRIPT = regex.compile(r"[\p{L}\p{M} --\p{Latin}]+", regex.V1)  # a phrase is one stretch


@dataclass(frozen=True)
class Kept:
    """A stretch of the sentence that comes out as it went in."""

    text: str
    offset: int  # in the sentence without its marks
    shown: str  # a stand-in, or a name's spelling in plain letters
    is_name: bool = False
    spaces: tuple[str, str] = "", ""  # that were added to make the stand-in a word of its own

    def between(self, before: str, after: str) -> str:
        """The text, with those of the spaces around its stand-in that the source has too."""
        return before * (not self.spaces[0]) + self.text + after * (not self.spaces[1])


_UNKNOWN = Kept("", 0, "", spaces=(" ", ""))  # a stand-in that the model has made up


@dataclass(frozen=True)
class Mask:
    source: str
    marked: Marked
    kept: tuple[Kept, ...]
    shown: str
    prefix: str = "X"  # of the stand-ins
    spellings: Mapping[str, str] = field(default_factory=dict)  # a word by a model's spelling of it
    in_capitals: bool = False
    is_active: bool = True  # not where protection is turned off

    @functools.cached_property
    def is_verbatim(self) -> bool:
        """Whether there is nothing to translate."""
        return self.is_active and not any(map(str.isalpha, self._stand_in.sub("", self.shown)))

    def restore(self, text: str, hints: Mapping[str, Sequence[str]] | None = None) -> str:
        """A model's translation as real text, but for the stand-ins that it has lost."""
        if self.shown == self.source or not text.strip():
            return self._respelled(text)
        if text.strip() == self.shown:
            return self.source
        real = {each.shown: each for each in self.kept if not each.is_name}
        text = self._respelled(text)
        if self.in_capitals:
            text = outside_spans(text, str.upper)
        if real:
            spaced = regex.compile(rf"( ?)({self._stand_in.pattern})( ?)", regex.IGNORECASE)
            text = spaced.sub(lambda m: real.get(m[2].upper(), _UNKNOWN).between(m[1], m[3]), text)
        return self.marked.put_into(text.strip(), hints)

    def _respelled(self, text: str) -> str:
        """The text with the letters of the source's names put back."""

        def name(match: regex.Match[str]) -> str:
            return self.spellings.get(anyascii(match[0]).lower(), match[0])

        return outside_spans(text, functools.partial(_LATIN.sub, name)) if self.spellings else text

    def hide(self, text: str, language: str | None) -> str:
        """A real translation as a model would have written it."""
        if self.shown == self.source:
            return text
        text = _cleaned(Marked.of(text).plain)
        if self.in_capitals and is_in_capitals(text):
            text = in_usual_case(text, language)
        shown = {
            text: itertools.cycle([each.shown.join(each.spaces) for each in same])
            for text, same in itertools.groupby(sorted(self.kept, key=_TEXT), _TEXT)
        }
        if shown:
            text = regex.sub(" +", " ", self._kept.sub(lambda match: next(shown[match[0]]), text))
        return text.strip()

    def occurrences(self, text: str) -> list[regex.Match[str]]:
        """Where a translation has the kept stretches, and not merely the start of a longer one."""
        return list(self._kept.finditer(text)) if self.kept else []

    @functools.cached_property
    def _kept(self) -> regex.Pattern[str]:
        def whole(each: Kept) -> str:
            plain, text, end = self.marked.plain, each.text, each.offset + len(each.text)
            opens = _is_spelt(text[0]) and not _is_spelt(plain[each.offset - 1 : each.offset])
            ends = _is_spelt(text[-1]) and not _is_spelt(plain[end : end + 1]) and text[0] != "%"
            is_link = ends and ("/" in text or "@" in text) and not _GOES_ON.match(plain, end)
            before, after = rf"(?<!{_SPELT})" * opens, rf"(?!{_SPELT})" * ends
            return before + regex.escape(text) + after + f"(?!{_GOES_ON.pattern})" * is_link

        longest_first = sorted(self.kept, key=lambda each: -len(each.text))
        return regex.compile("|".join(dict.fromkeys(map(whole, longest_first))))

    @property
    def _stand_in(self) -> regex.Pattern[str]:
        return regex.compile(rf"{self.prefix}\d+", regex.IGNORECASE)


class Masker:
    """Makes the masks for sentences of `language`, and for a model that lacks some characters."""

    def __init__(
        self,
        language: str | None = None,
        lacks: Callable[[str], bool] = lambda c: False,
        is_active: bool = True,
    ) -> None:
        self.language, self._is_active = language, is_active
        self._lacks = functools.cache(lambda c: not c.isspace() and lacks(c))
        self.mask = functools.lru_cache(2**15)(self._mask)  # so that each is made once

    def shown(self, passage: ModelInput) -> ModelInput:
        earlier = (mask.shown for mask in map(self.mask, passage.context) if not mask.is_verbatim)
        return replace(passage, text=self.mask(passage.text).shown, context=tuple(earlier))

    def _mask(self, source: str) -> Mask:
        if not self._is_active:
            return Mask(source, Marked(source), (), source, is_active=False)
        marked = Marked.of(outside_spans(source, _cleaned).strip())
        plain, in_capitals = marked.plain, is_in_capitals(marked.plain)
        usual = in_usual_case(plain, self.language) if in_capitals else plain
        prefix = next((p for p in _PREFIXES if not regex.search(rf"(?i){p}\d", plain)), "XZYJQ")
        kept, shown, done, numbers = [], "", 0, itertools.count(1)
        for start, end in self._stretches(usual):
            text = plain[start:end]
            is_name = bool(_LATIN.fullmatch(text)) and not any(map(self._lacks, anyascii(text)))
            spelling = anyascii(usual[start:end]) if is_name else f"{prefix}{next(numbers)}"
            shown += usual[done:start]
            glued = _ENDS_GLUED.match(shown[-2:].rjust(2)), _is_spelt(usual[end : end + 1])
            spaces = ("", "") if is_name else (" " * bool(glued[0]), " " * glued[1])
            kept.append(Kept(text, start, spelling, is_name, spaces))
            shown += spelling.join(spaces)
            done = end
        spellings = self._spellings(plain) | {k.shown.lower(): k.text for k in kept if k.is_name}
        shown += usual[done:]
        return Mask(source, marked, tuple(kept), shown, prefix, spellings, in_capitals)

    def _stretches(self, text: str) -> list[tuple[int, int]]:
        """The protected spans, and the words and signs that a model cannot read."""
        found: list[tuple[int, int]] = []
        done = 0
        for start, end in [*protected_spans(text), (len(text), len(text))]:
            for piece in filter(self._is_foreign, _PIECE.finditer(text, done, start)):
                if found and _OTHER_SCRIPT.fullmatch(text, found[-1][0], piece.end()):
                    found[-1] = (found[-1][0], piece.end())
                else:
                    found.append(piece.span())
            found += [(start, end)] if end > start else []
            done = end
        return found

    def _is_foreign(self, piece: regex.Match[str]) -> bool:
        if piece["run"]:  # a rare character in a Chinese sentence is still to be translated
            return all(map(self._lacks, piece[0]))
        own = _OWN_LETTERS.get(self.language or "", "")
        lacking = (c.lower()[0] for c in piece[0] if self._lacks(c) and not c.isdecimal())
        return any(c not in own and self._lacks(c) and not _is_plain(c) for c in lacking)

    def _spellings(self, text: str) -> dict[str, str]:
        """A model leaves out the Ö of Özil, or writes an O, but translates Österreich."""
        spellings: dict[str, str] = {}
        for word in _LATIN.findall(without_spans(text)):
            known = "".join(itertools.filterfalse(self._lacks, word))
            if word[0].isupper() and known != word and len(known) > 2 and not word.isascii():
                spellings |= {anyascii(each).lower(): word for each in (known, word)}
        return spellings


def _is_spelt(character: str) -> bool:
    return bool(regex.match(_SPELT, character))


def _is_plain(character: str) -> bool:
    """A small vocabulary may lack a q by chance."""
    return character.isascii() and character.isalpha()


def _cleaned(text: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
