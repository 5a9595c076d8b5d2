"""Pools and results: JSON Lines, one document a line."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from nc_doc_mt.core.documents import Candidate, Document, DocumentResult, Sentence, SentenceResult
from nc_doc_mt.core.errors import UserError, is_finite
from nc_doc_mt.formats import limits
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions
from nc_doc_mt.formats.lines import Line, TextFile

VERSION = 1
_SCORES = ("proposal", "channel")
BUILT_IN_SCORES = ("lm", *_SCORES, "length")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_FALSE_BREAK = re.compile(r"[\x85\u2028\u2029]")
_KINDS: Mapping[type, str] = {str: "a string", list: "a list", dict: "an object"}
_MARKS = {"votes": 1, "variant": "", "variant_of": "", "outside": False, "verbatim": False}


def pool_to_json(document: Document) -> str:
    """Returns a document's line in the pool format, without a line end."""
    sentences = [_sentence_fields(sentence) for sentence in document.sentences]
    return _dump(_with_extra({"id": document.id, "sentences": sentences}, document.extra))


def result_to_json(result: DocumentResult) -> str:
    """Returns a document's line in the result format, without a line end."""
    sentences = [_result_fields(sentence) for sentence in result.sentences]
    fields = {"id": result.id, "score": float(result.score), "sentences": sentences}
    return _dump(_with_extra(fields, result.extra))


def result_from_json(line: str, place: str = "result") -> DocumentResult:
    """Reads what `result_to_json` wrote. A sentence's `extra` takes its candidate's keys too."""
    fields = _load(line, place)
    id = _id(fields, place, "")
    score = _number(fields.pop("score", None), '"score"', place)
    sentences = []
    for item in _take(fields, "sentences", list, place, required=True):
        item = _expect(item, dict, "a sentence", place)
        source = _take(item, "source", str, place, required=True)
        text = _take(item, "translation", str, place, required=True)
        scores = _take(item, "scores", dict, place) or {}
        for name, value in scores.items():
            _number(value, f'"{name}"', place)
        features = {name: value for name, value in scores.items() if name not in BUILT_IN_SCORES}
        candidate = Candidate(text, scores.get("proposal"), scores.get("channel"), features)
        review = tuple(map(str, _take(item, "review", list, place) or ()))
        sentences.append(SentenceResult(Sentence(source, extra=item), candidate, scores, review))
    return DocumentResult(id, score, tuple(sentences), fields)


def _sentence_fields(sentence: Sentence) -> dict[str, Any]:
    fields = {
        "source": sentence.source,
        "references": sentence.references or None,
        "pinned": sentence.pinned,
        "candidates": [*map(_candidate_fields, sentence.candidates)] or None,
    }
    return _with_extra(fields, sentence.extra)


def _candidate_fields(candidate: Candidate) -> dict[str, Any]:
    fields = {
        "text": candidate.text,
        "proposal": candidate.proposal,
        "channel": candidate.channel,
        "features": dict(candidate.features) or None,
        "review": candidate.review or None,
    }
    return _with_extra(fields, _further_fields(candidate))


def _further_fields(candidate: Candidate) -> dict[str, Any]:
    marks = {name: getattr(candidate, name) for name in _MARKS}
    return {**candidate.extra, **{name: v for name, v in marks.items() if v != _MARKS[name]}}


def _result_fields(result: SentenceResult) -> dict[str, Any]:
    fields = {
        "source": result.sentence.source,
        "translation": result.translation,
        "scores": dict(result.scores),
        "review": result.review or None,
    }
    fields = _with_extra(fields, result.sentence.extra)
    for key, value in _further_fields(result.candidate).items():
        fields[f"candidate_{key}" if key in fields else key] = value
    return fields


def _with_extra(fields: dict[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Our fields, but for those that are None, and then the keys that pass through."""
    ours = {key: value for key, value in fields.items() if value is not None}
    return ours | {key: value for key, value in extra.items() if key not in ours}


def _dump(fields: dict[str, Any]) -> str:
    line = json.dumps(fields, ensure_ascii=False, default=lambda number: number.item())
    return _FALSE_BREAK.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    places: dict[str, str] = {}
    lines = (line for line in file.scan(limits.JSON_LINE_CHARACTERS) if line.text.strip())
    for number, line in enumerate(lines, 1):
        document, error = _document_or_error(line, f"d{number}")
        first = places.setdefault(document.id, line.place)
        if first != line.place and not error:
            error = UserError(f"{line.place}: the id {document.id!r} is repeated; see {first}")
        if number > 1 and options.docids is None:
            yield "\n"
        yield Block(document, ("", *["\n"] * len(document.sentences)), error)


def _document_or_error(line: Line, id: str) -> tuple[Document, UserError | None]:
    items = []
    try:
        if line.error:
            raise line.error
        fields = _load(line.text, line.place)
        id = _id(fields, line.place, id)
        items = _take(fields, "sentences", list, line.place, required=True)
        sentences = tuple(
            _sentence(item, line.place, f"{line.place}: document {id!r}, sentence {number}")
            for number, item in enumerate(items, 1)
        )
    except UserError as error:
        return Document(id, (Sentence(""),) * len(items)), error
    return Document(id, sentences, fields), None


def _load(line: str, place: str) -> dict[str, Any]:
    try:
        fields = json.loads(line.strip())
    except RecursionError:
        raise UserError(f"{place}: nested more than {limits.NESTING} deep") from None
    except ValueError as error:
        where = f" (column {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
        reason = getattr(error, "msg", "a number is too long")
        raise UserError(
            f"{place}: not valid JSON: {reason}{where}; each line must be one whole document"
        ) from None
    fields = _expect(fields, dict, "a line", place)
    _check_nesting(fields, place)
    if _ESCAPED_SURROGATE.search(line) and _SURROGATE.search(_dump(fields)):
        raise UserError(f"{place}: a string holds half of a surrogate pair")
    version = fields.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise UserError(
            f"{place}: format version {version} is newer than {VERSION}; upgrade nc-doc-mt"
        )
    return fields


def _check_nesting(fields: dict[str, Any], place: str) -> None:
    level: list[Any] = [fields]
    for _ in range(limits.NESTING):
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
    if level:
        raise UserError(f"{place}: nested more than {limits.NESTING} deep")


def _id(fields: dict[str, Any], place: str, default: str) -> str:
    if type(fields.get("id")) is int:
        return str(fields.pop("id"))
    id = _take(fields, "id", str, place)
    return default if id is None else id


def _sentence(item: Any, place: str, where: str) -> Sentence:
    if isinstance(item, str):
        return Sentence(item.strip(), place=place)
    fields = _expect(item, dict, "a sentence", where)
    source = _take(fields, "source", str, where, required=True).strip()
    references = _take(fields, "references", list, where) or []
    candidates = _take(fields, "candidates", list, where) or []
    return Sentence(
        source,
        tuple(_candidate(candidate, where) for candidate in candidates),
        tuple(_expect(text, str, "a reference", where).strip() for text in references),
        _take(fields, "pinned", str, where),
        fields,
        place,
    )


def _candidate(item: Any, where: str) -> Candidate:
    if isinstance(item, str):
        return Candidate(item.strip())
    fields = _expect(item, dict, "a candidate", where)
    text = _take(fields, "text", str, where, required=True).strip()
    proposal, channel = (
        None if (score := fields.pop(name, None)) is None else _number(score, f'"{name}"', where)
        for name in _SCORES
    )
    features = _take(fields, "features", dict, where) or {}
    for name, value in features.items():
        if name in BUILT_IN_SCORES:
            raise UserError(f'{where}: a feature cannot be called "{name}", as a score of ours is')
        features[name] = _number(value, f'the feature "{name}"', where)
    # A key of another type is the user's own, and passes through.
    ours = [n for n, usual in _MARKS.items() if type(fields.get(n)) is type(usual)]
    marks = {name: fields.pop(name) for name in ours if name != "votes" or fields[name] > 0}
    if isinstance(fields.get("review"), list):
        marks["review"] = tuple(map(str, fields.pop("review")))
    return Candidate(text, proposal, channel, features, fields, **marks)


def _take(fields: dict[str, Any], key: str, kind: type, where: str, required: bool = False) -> Any:
    """Removes a known key, so that what is left at the end is what passes through."""
    value = fields.pop(key, None)
    if value is None and required:
        raise UserError(f'{where}: "{key}" is missing')
    return None if value is None else _expect(value, kind, f'"{key}"', where)


def _expect(value: Any, kind: type, what: str, where: str) -> Any:
    if not isinstance(value, kind):
        raise UserError(f"{where}: {what} must be {_KINDS[kind]}, not {json.dumps(value):.40}")
    return value


def _number(value: Any, what: str, where: str) -> float:
    if type(value) in (int, float) and is_finite(value):
        return float(value)
    raise UserError(f"{where}: {what} must be a finite number, not {json.dumps(value):.40}")


_START = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_EXTENSIONS = (".jsonl", ".ndjson", ".json")
JSONL = Format("jsonl", _read, extensions=_EXTENSIONS, recognises=_START.match, streams=True)
