"""Numbers by their value, however a language writes them."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from nc_doc_mt.text.spans import protected_spans, without_spans

_POWERS = {
    2: "hundred|百",
    3: "thousand|tausend|tsd|mille|k|千",
    4: "万|萬",
    5: "十万",
    6: "million|millions|millionen|mio|mil|mill|mln|mn|百万",
    7: "千万",
    8: "亿|億",
    9: "billion|milliarde|milliarden|milliard|milliards|mrd|bn|十亿",
    10: "百亿",
    11: "千亿",
    12: "trillion|billionen|万亿",
}
_POWER = {word: power for power, words in _POWERS.items() for word in words.split("|")}
_SCALE = "|".join(
    f"{word}(?![a-zäöü])" if word.isascii() else f"{word}(?![米克瓦分])"  # 千米 is a kilometre
    for word in sorted(_POWER, key=len, reverse=True)
)
_DIGITS = r"\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,:]\d+)*"
_NUMBER = re.compile(rf"({_DIGITS})(?:[ 多余-]?({_SCALE}))?")
_LONG = 3  # digits

_COUNTS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen",
    "no first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    "nil january february march april may june july august september october november december",
    "none jan feb mar apr may jun jul aug sept oct nov dec",
    "null once twice",
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DECADES = "twenties thirties forties fifties sixties seventies eighties nineties"
_WORDS = {
    **{word: n for row in _COUNTS for n, word in enumerate(row.split())},
    **{word: 10 * n for row in (_TENS, _DECADES) for n, word in enumerate(row.split(), 2)},
    "dozen": 12,
}
_SPELLED = re.compile(
    rf"\b(?:({_TENS.replace(' ', '|')})[ -])?({'|'.join(_WORDS)}|an?(?= (?:{_SCALE})))\b"
)


def lost_numbers(source: str, translation: str) -> int:
    """How many of the numbers that the source has in digits are missing from the translation.

    Where a number can be read in several ways, such as 1.284 or 18.30, any of them counts.
    """
    return len(_lost(source, translation))


def with_right_numbers(source: str, translation: str) -> str:
    """Puts the source's long numbers in place of as many that the translation has made up.

    Short ones stay, since they are often converted rightly: 18 Uhr is 6 in the evening.
    """
    lost, known = _lost(source, translation), _values(_folded(source))
    spans = protected_spans(translation)
    made_up = [
        match
        for match in _NUMBER.finditer(translation)
        if not any(start <= match.start() < end for start, end in spans)
        and not _values(_folded(match[0])) & known
    ]
    if len(lost) != len(made_up):
        return translation
    for number, match in reversed(list(zip(lost, made_up, strict=True))):
        if right := _respelled(number, match):
            translation = translation[: match.start()] + right + translation[match.end() :]
    return translation


@dataclass(frozen=True)
class _Number:
    digits: str
    is_scaled: bool
    readings: list[set[Decimal]]  # each is one value, or the parts of a date or a time

    def is_in(self, values: set[Decimal]) -> bool:
        return any(reading <= values for reading in self.readings)


def _lost(source: str, translation: str) -> list[_Number]:
    wanted = list(_numbers(_folded(source))) if re.search(r"\d", source) else []
    found = _values(_folded(translation)) if wanted else set()
    return [number for number in wanted if not number.is_in(found)]


def _respelled(number: _Number, wrong: re.Match[str]) -> str | None:
    """The number with the translation's separators if it fits them, and else with its own."""
    digits = re.findall(r"\d", number.digits)
    if ":" in number.digits or (len(digits) < _LONG and not number.is_scaled):
        return None
    if len(digits) == len(re.findall(r"\d", wrong[0])):
        poured = re.sub(r"\d", lambda _: digits.pop(0), wrong[0])
        if number.is_in(_values(_folded(poured))):
            return poured
    if not number.is_scaled:
        return number.digits
    return f"{min(number.readings[0]):.0f}" if len(number.readings) == 1 else None


def _folded(text: str) -> str:
    # NFKC would turn a Chinese comma between two numbers into a separator, and m² into m2.
    text = re.sub("[，²³¹½¼¾]", "; ", without_spans(text))
    return unicodedata.normalize("NFKC", text).lower()


def _numbers(text: str) -> Iterator[_Number]:
    matches = list(_NUMBER.finditer(text))
    carried = Decimal(0)
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        digits, scale = match.groups()
        values = [carried + value * 10 ** _POWER.get(scale, 0) for value in _whole(digits)]
        if values and scale and following and following.start() == match.end():
            carried = values[0]  # 1亿2000万 is one number
            continue
        carried, parts = Decimal(0), re.split(r"\D", digits)
        readings = [{value} for value in values]
        if not values or " " in digits or (not scale and _may_be_time_or_day(digits)):
            readings.append({Decimal(part) for part in parts} - {Decimal(0)})
        yield _Number(digits, bool(scale), readings)


def _may_be_time_or_day(digits: str) -> bool:
    return re.fullmatch(r"(?:[012]?\d|3[01])\.[0-5]\d", digits) is not None


def _whole(digits: str) -> list[Decimal]:
    """The values of digits that are one number, with either mark as the decimal point."""
    digits = re.sub("[ '’]", "", digits)
    return [
        Decimal(digits.replace(group, "").replace(point, "."))
        for group, point in (",.", ".,")
        if re.fullmatch(rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{point}]\d+)?", digits)
    ]


def _values(text: str) -> set[Decimal]:
    """Every value that a translation can be said to hold."""
    text = _SPELLED.sub(_in_digits, text)
    found = {value for each in _numbers(text) for reading in each.readings for value in reading}
    # The source may have its word for a million in a language that is not listed here.
    found.update(value for match in _NUMBER.finditer(text) for value in _whole(match[1]))
    for digits in re.findall(r"([\d.]+) ?m\b", text):
        found.update(value * 10**6 for value in _whole(digits))
    for hour in re.findall(r"(?<!\d)(\d\d?)(?:[:.]\d\d)? ?(?:p\.?m\b|o'clock)", text):
        found.add(Decimal(hour) + 12)
    for century, year in re.findall(r"\b(19|20)(\d\d)(?!\d)", text):
        found.update((Decimal(year), Decimal(century) + 1))  # the 90s of the 20th century
    return found


def _in_digits(match: re.Match[str]) -> str:
    tens, rest = match.groups()
    return f"; {_WORDS.get(tens, 0) + _WORDS.get(rest, 1)}"
