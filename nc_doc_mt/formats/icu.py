"""ICU messages: `{count, plural, one {# file} other {# files}}`. Only words are translated."""

import itertools
import re
from collections.abc import Mapping, Sequence

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import inline
from nc_doc_mt.formats.inline import Atom
from nc_doc_mt.text.spans import CODE

_CHOICE = re.compile(r"\{\s*([^\s{},]+)\s*,\s*(plural|select|selectordinal)\s*,(\s*offset:\s*\d+)?")
_BRANCH = re.compile(r"\s*([^\s{}]+)\s*\{")
_END = re.compile(r"\s*\}")
_ARGUMENT = re.compile(r"\{\{[^{}]*\}\}|\{[^{}]*\}|'[{}]+'")
_SLOT = re.compile("\0([^\0]*)\0")  # where a branch belongs; no text has a NUL
_DEEPEST = 20


def parts(atoms: Sequence[Atom], place: str) -> dict[str, list[Atom]]:
    """Divides a message into its outer text and its branches, each named by its selectors.

    A choice is one code in the text around it. Text with no choice is a single part.
    """
    text = "".join(atom.text[0] if atom.kind in inline.WORDING else "\ufffc" for atom in atoms)
    found: dict[str, list[Atom]] = {}

    def read(key: str, at: int, has_number: bool) -> int:
        """Reads up to the end of a branch, and returns where that is."""
        own, numbers = found.setdefault(key, []), itertools.count()
        while at < len(text) and not (key and text[at] == "}"):
            if choice := _CHOICE.match(text, at):
                raw, end = read_choice(f"{key}/{next(numbers)}", choice, has_number)
                own.append(Atom(CODE, raw, key=f"#{choice[1]}"))
            elif (argument := _ARGUMENT.match(text, at)) or (has_number and text[at] == "#"):
                end = argument.end() if argument else at + 1
                own.append(Atom(CODE, inline.raw(atoms[at:end])))
            else:
                end = at + 1
                own.append(atoms[at])
            at = end
        return at

    def read_choice(key: str, choice: re.Match[str], has_number: bool) -> tuple[str, int]:
        raw, done, at = "", choice.start(), choice.end()
        while (branch := _BRANCH.match(text, at)) and key.count("/") < _DEEPEST:
            if (name := f"{key} {branch[1]}") in found:
                break
            raw += f"{inline.raw(atoms[done : branch.end()])}\0{name}\0"
            done = read(name, branch.end(), has_number or choice[2] != "select")
            at = done + 1
        if not (end := _END.match(text, at)):
            raise UserError(f"{place}: the ICU message {choice[0]!r:.60} is broken")
        return raw + inline.raw(atoms[done : end.end()]), end.end()

    if not _CHOICE.search(text):
        return {"": list(atoms)}
    read("", 0, False)
    return found


def joined(texts: Mapping[str, str], key: str = "") -> str:
    """Puts the written branches back into the text around them."""
    return _SLOT.sub(lambda slot: joined(texts, slot[1]), texts[key])


def escape(text: str) -> str:
    """ICU's quoting differs among its libraries, so signs that it would read are written wide."""
    return re.sub(r"'(?=$|[{}#])", "’", text).translate(str.maketrans("{}#", "｛｝＃"))
