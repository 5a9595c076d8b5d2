"""From Markdown to atoms, with pulldown-cmark."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pyromark

from nc_doc_mt.formats import inline
from nc_doc_mt.formats.inline import SPACE, Atom
from nc_doc_mt.formats.markdown.dialects import WORD, disguised
from nc_doc_mt.text.spans import CLOSE, CODE, OPEN

HEADING_END = Atom(SPACE, "", " ")
EMPHASIS = ("Emphasis", "Strong", "Strikethrough")
_EXTENSIONS = ("TABLES", "FOOTNOTES", "STRIKETHROUGH", "TASKLISTS", "MATH", "WIKILINKS")
_OPTIONS = pyromark.Options(sum(pyromark.Options[f"ENABLE_{name}"] for name in _EXTENSIONS))
_CODES = ("Code", "InlineMath", "DisplayMath", "FootnoteReference")
_INLINE = ("Text", "SoftBreak", "InlineHtml", "Link", "Image", *EMPHASIS, *_CODES)
_HTML_CODE = ("code", "kbd", "samp", "tt", "script", "style")


def events(
    view: bytes, define: Callable[[Any], Any] | None = None
) -> Iterator[tuple[str, str, Any, int, int]]:
    """Yields each event's kind, its element's name and details, and its range of bytes."""
    found = pyromark.events_with_range(view.decode(), options=_OPTIONS, broken_link_callback=define)
    for event, at in found:
        kind, value = _unpacked(event)
        name, details = _unpacked(value) if kind in ("Start", "End") else (kind, value)
        yield kind, name, details, at["start"], at["end"]


def _unpacked(variant: Any) -> tuple[str, Any]:
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


def parts(text: str, is_mdx: bool) -> Iterator[Atom | str]:
    """Yields the whole text: atoms for its inline content, and strings for the rest."""
    data, view, cursor, skip_to = text.encode(), disguised(text, is_mdx), 0, 0
    endings: list[str] = []

    def take(end: int) -> str:
        nonlocal cursor
        start, cursor = cursor, max(cursor, end)
        return data[start:cursor].decode()

    for kind, name, details, start, end in events(view):
        if end <= skip_to:
            continue
        if name not in _INLINE:
            skip_to = end if name in ("CodeBlock", "HtmlBlock") else skip_to
            is_heading = (kind, name) == ("End", "Heading") and data[start] == view[start]
            yield from [HEADING_END] * is_heading
            yield take(start if kind == "Start" else cursor if kind == "End" else end)
            continue
        if kind == "End":
            ending = endings.pop()
            closing = take(end + 2 * (ending != "" and data.startswith(b"[]", end)))
            yield Atom(CLOSE, closing, key=name, rewritten=ending, optional=name in EMPHASIS)
            continue
        escaped = name == "Text" and start > cursor and data[start - 1 : start] == b"\\"
        if between := take(start - escaped):
            yield Atom(SPACE, between, "\n")
        if name == "Text" and view[start:end].decode() != details:  # an entity
            yield Atom(inline.TEXT, take(end), details or " ")
        elif name == "Text":
            for piece in re.findall(f"{WORD}+|.", details, re.DOTALL):
                raw = take(start := start + len(piece.encode()))
                yield Atom(CODE, raw) if WORD in piece else inline.character(piece, raw)
        elif name == "SoftBreak":
            yield Atom(SPACE, take(end), "\n")
        elif name == "InlineHtml":
            slash, tag = re.findall(r"<(/?)(\w*)", details.lower())[0]
            if tag in _HTML_CODE and not slash:
                closed = re.match(rb"(?i)[^<\n]*</%b>" % tag.encode(), view[end : end + 500])
                skip_to = end + (closed.end() if closed else 0)
                yield Atom(CODE, take(skip_to))
            else:
                raw = take(end)
                yield raw if tag == "br" else Atom(CLOSE if slash else OPEN, raw, key=f"<{tag}")
        elif name in EMPHASIS:
            width = 1 + (name != "Emphasis" and data[start] == data[start + 1])
            endings.append("")
            yield Atom(OPEN, take(start + width), key=name, optional=True)
        elif name == "FootnoteReference":  # which, like a closing tag, goes with what precedes it
            yield Atom(CLOSE, take(end), key=name)
        elif name in _CODES or not _has_text(details):
            skip_to = end
            yield Atom(CODE, take(end))
        else:
            # The text of `[label]` is its target too, which a translation must spell out.
            named = details["link_type"] in ("Shortcut", "Collapsed")
            endings.append(f"][{details['id']}]" if named else "")
            yield Atom(OPEN, take(start + 1 + (name == "Image")), key=name)
    yield take(len(data))


def _has_text(link: Any) -> bool:
    if link["link_type"] in ("Shortcut", "Collapsed"):
        return not (re.fullmatch("`[^`]*`", link["id"]) or WORD in link["id"])
    return link["link_type"] in ("Inline", "Reference")
