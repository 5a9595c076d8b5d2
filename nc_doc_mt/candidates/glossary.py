"""Bringing a glossary's terms into a pool, and holding the choice to them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import DocumentResult, Pool, Sentence
from nc_doc_mt.core.pools import distinct, model_input, open_sentences, with_candidates
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import Proposer
from nc_doc_mt.text import english
from nc_doc_mt.text.capitals import is_in_capitals
from nc_doc_mt.text.glossary import Glossary, Occurrence
from nc_doc_mt.text.places import tokens

_K = 4  # candidates of a sentence that is translated again

logger = logging.getLogger(__name__)


def ask_with_terms(pool: Pool, proposer: Proposer, k: int, glossary: Glossary) -> Pool:
    """Where no candidate has all terms, translates again with the terms written into the source.

    A model copies them, and fits the rest to them: "Der carriage steht vor dem Haus."
    """
    asked = [
        (index, replace(model_input(pool, index), text=text))
        for index in open_sentences(pool)
        for text in _with_terms(pool.sentences[index], glossary)
    ]
    if not asked:
        return pool
    changes = {index: list(pool.sentences[index].candidates) for index, _ in asked}
    answers = proposer.propose([passage for _, passage in asked], min(k, _K))
    counted = progress_bar(answers, label="terms", unit="sentences", total=len(asked))
    for (index, _), candidates in zip(asked, counted, strict=True):
        source, given = pool.sentences[index].source, pool.sentences[index].candidates
        # A source in two languages tempts a model to copy more than the terms.
        most = max(_copied(source, c.text) for c in given) + 1
        changes[index] += [c for c in candidates if _copied(source, c.text) <= most]
    return with_candidates(pool, {index: distinct(each) for index, each in changes.items()})


def only_with_terms(pool: Pool, glossary: Glossary) -> Pool:
    """Leaves each sentence the candidates that use the most of its terms."""
    changes = {}
    for index in open_sentences(pool):
        source, candidates = pool.sentences[index].source, pool.sentences[index].candidates
        counts = glossary.count_used(source, (candidate.text for candidate in candidates))
        most = max(counts, default=0)
        changes[index] = [c for c, count in zip(candidates, counts, strict=True) if count == most]
    return with_candidates(pool, changes)


def warn_of_unused(outcome: Pool | DocumentResult, glossary: Glossary) -> None:
    """Names each term that no candidate of a pool has, or that a result lacks."""
    if isinstance(outcome, Pool):
        for message in glossary.unmet(outcome):
            logger.warning("glossary: %s", message)
        return
    pool = Pool(outcome.id, tuple(chosen.sentence for chosen in outcome.sentences))
    texts = outcome.translations
    for index in open_sentences(pool):
        if unused := glossary.unused(pool.sentences[index].source, [texts[index]]):
            terms = ", ".join(map(str, unused))
            logger.warning("glossary: %s: the translation lacks %s", pool.locate(index), terms)


def _with_terms(sentence: Sentence, glossary: Glossary) -> list[str]:
    """The source with the rarer terms translated; again with plurals, if one is inflected."""
    source, texts = sentence.source.strip(), [c.text for c in sentence.candidates]
    found = glossary.occurrences(source)
    if not texts or max(glossary.count_used(source, texts)) == len({o.entry for o in found}):
        return []
    rare = [
        o for o in found if 2 * sum(bool(glossary.uses(o.entry, t)) for t in texts) < len(texts)
    ]
    numbers = (False, True) if glossary.target_language == "en" else (False,)
    return list(dict.fromkeys(_switched(source, rare or found, plural) for plural in numbers))


def _switched(source: str, occurrences: Sequence[Occurrence], plural: bool) -> str:
    in_capitals = is_in_capitals(source)
    for each in reversed(occurrences):
        term = each.entry.targets[0]
        if plural and each.is_inflected:
            head, space, last = term.rpartition(" ")
            term = head + space + english.inflected_like("things", last)
        term = term.upper() if in_capitals else term if each.start else term[0].upper() + term[1:]
        source = source[: each.start] + term + source[each.end :]
    return source


def _copied(source: str, text: str) -> int:
    words = {token.text for token in tokens(source) if token.text.isalpha()}
    return sum(token.text in words for token in tokens(text))
