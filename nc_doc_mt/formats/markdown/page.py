"""A Markdown file is one document."""

import collections
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nc_doc_mt.formats import inline, limits
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, tagged_block
from nc_doc_mt.formats.inline import Atom, Tagged, Token
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.markdown import front_matter, parsing
from nc_doc_mt.formats.markdown.anchors import Anchors, Links
from nc_doc_mt.formats.markdown.dialects import disguised
from nc_doc_mt.text.sentences import ends_unspaced, guess_language
from nc_doc_mt.text.spans import CLOSE, CODE, OPEN

# Python-Markdown shows a backslash before the signs of the second group, so they become entities.
_SPECIAL = re.compile(
    r"((?:https?://|www\.)[^\s<>*`\[\]{}|\\]+)|(<(?=\S|$)|&(?=#?\w+;)|(?<=\S)[$~]|~(?=~))"
    r"|[\\`*\[\]{}|]|(?<![^\W_])_|_(?![^\W_])|(?<= )#(?=#*$)"
)
_ENTITIES = {"<": "&lt;", "&": "&amp;", "$": "&#36;", "~": "&#126;"}
_OPENS_BLOCK = re.compile(r"^(\d{1,9}(?=[.)](?:\s|$))|(?=[#>]|[-+=:]+(?:\s|$)|:::|!!! ))")


class _Addition(NamedTuple):
    """Text that is needed only where one of so many sentences before it has changed."""

    text: str
    sentences: int = 1


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    text = file.text(limits.MARKDOWN_CHARACTERS, exact=True)
    body, line_end = text.lstrip("\ufeff"), "\n" if "\n" in text else "\r"
    # Code and links would pass for English.
    prose = re.sub(r"```[^`]*```|`[^`]*`|\]\([^()]*\)|<[^<>]*>", " ", file.head)
    language = options.source_lang or guess_language(prose)
    anchors, head = Anchors(text, options.links or Links(text)), front_matter.of(body)
    rest = parsing.parts(body[len(head) :], file.extension == ".mdx")
    layout: list[str | Tagged | _Addition] = [text.removesuffix(body)]
    atoms, line, unit = list[Atom](), 1, 0
    for part in (part for parts in (front_matter.parts(head), rest) for part in parts):
        if isinstance(part, Atom):
            atoms.append(part)
            if len(atoms) > limits.SEGMENT_CHARACTERS:
                raise limits.too_long(f"{file.name}:{line}")
            continue
        done, spans = 0, list(inline.sentences(atoms, language)) if atoms else []
        for start, end in spans:
            gap = atoms[done:start]
            # Chinese has no space between sentences, where a translation may need one.
            is_glued = done and all(atom.kind in (OPEN, CLOSE) for atom in gap)
            closing = sum(atom.kind == CLOSE for atom in gap)
            layout += [inline.raw(gap[:closing]), _Addition(" ") if is_glued else ""]
            line += inline.raw(gap).count(line_end)
            tagged = Tagged(atoms[start:end], f"{file.name}:{line}", range(unit, unit + 1))
            layout += [inline.raw(gap[closing:]), tagged]
            line, done = line + tagged.raw.count(line_end), end
        layout.append(tail := inline.raw(atoms[done:]))
        if atoms and atoms[-1] is parsing.HEADING_END:
            words = "".join(atom.raw if atom.kind == CODE else atom.text for atom in atoms)
            layout.append(_Addition(anchors(words), len(spans)))
        layout.append(part)
        atoms, line, unit = [], line + (tail + part).count(line_end), unit + bool(atoms)
    found = [item for item in layout if isinstance(item, Tagged)]
    yield tagged_block(found, layout) if found else text


def _render(block: Block, translations: Sequence[str]) -> str:
    parts, rest, last, unchanged = list[str](), iter(translations), "", 0
    for item in block.layout:
        if isinstance(item, Tagged):
            unchanged = unchanged + 1 if item.keeps_source(last := next(rest)) else 0
            parts.append(item.raw if unchanged else _sentence(item, last))
        elif isinstance(item, str):
            parts.append(item)
        elif unchanged < item.sentences and not (item.text == " " and ends_unspaced(last)):
            parts.append(item.text)
    return "".join(parts)


def _sentence(tagged: Tagged, translation: str) -> str:
    """Markup depends on its neighbours, so the parser has the last word.

    Where it reads other markup than the source's, the emphasis goes, then the links' places.
    """
    if tagged.key == front_matter.FIELD:
        return front_matter.written(translation, tagged.raw)
    for tag in (tag for tag in tagged.tags if tag.opening.optional):
        # White space just inside emphasis would undo it, so it is moved outside.
        translation = re.sub(rf"({tag.shown})(\s+)", r"\2\1", translation)
        translation = re.sub(rf"(?<!\s)(\s+)({tag.shown_closing})", r"\2\1", translation)
    tokens = tagged.tokens(translation, spelt_out=True)
    text, expected = _written(tokens), _markup_in(_written(tagged.tokens(tagged.source)))
    if _markup_in(text) != expected:
        text = _written([t for t in tokens if isinstance(t, str) or not t.optional])
        if _markup_in(text) != expected - collections.Counter(parsing.EMPHASIS * len(tagged.tags)):
            words = "".join(token for token in tokens if isinstance(token, str))
            text = _written(tagged.tokens(words, spelt_out=True))
    return text or tagged.raw


def _written(tokens: Sequence[Token]) -> str:
    return _OPENS_BLOCK.sub(r"\1\\", inline.written(tokens, _escape).strip())


def _escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: match[1] or _ENTITIES.get(match[2]) or f"\\{match[0]}", text)


def _markup_in(sentence: str) -> collections.Counter[str]:
    """Counts the elements in a sentence, as if the page defined every label."""
    view = disguised("a " + re.sub(r"\s*\n[>\s]*", " ", sentence))
    events = parsing.events(view, lambda link: ("", ""))
    return collections.Counter(name for kind, name, *_ in events if kind not in ("End", "Text"))


MARKDOWN = Format("markdown", _read, _render, (".md", ".markdown", ".mdx"), one_piece=True)
