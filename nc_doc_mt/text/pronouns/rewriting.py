"""Giving an English sentence another pronoun, in the right case and with its verbs in agreement."""

import re
from collections.abc import Collection

from nc_doc_mt.text.english import forms, lemmas
from nc_doc_mt.text.function_words import ADVERBS, AUXILIARIES, LINKS, NEVER_OWNED, PREPOSITIONS
from nc_doc_mt.text.pronouns.personal import FORMS, PRONOUN, REFERENT, Forms

_TOKEN = re.compile(r"(?i)\w+(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|m|ll|d)\b|\w+(?:-\w+)*|\S")
_SINGULAR = ("he", "she", "it")
# Each row has the form for he, for they and for I.
_AGREEING = [row.split() for row in ("is are am", "was were was", "has have have", "does do do")]
_CLITICS = {"is": "'s", "are": "'re", "am": "'m", "has": "'s", "have": "'ve"}
_REPORTING = ("think", "say", "know", "believe", "hope", "guess", "mean", "suppose", "realize")


def rewritten(text: str, old: str, new: str, only: Collection[int] | None = None) -> str | None:
    """The text with the referent `old` made `new`, or None if that would need more than agreement.

    `only` numbers the mentions of `old` that change, from 0; by default all do.
    """
    sentence = _Sentence(text)
    starts = [m.start() for m in PRONOUN.finditer(text) if REFERENT.get(m[0].lower()) == old]
    chosen = {start for n, start in enumerate(starts) if only is None or n in only}
    edits: dict[int, str] = {}
    for index, token in enumerate(sentence.tokens):
        if token.start() in chosen and sentence.word(index) in FORMS[old] + ("i",):
            role = sentence.role(index, FORMS[old])
            edits[index] = getattr(FORMS[new], role)
            if role == "subject":
                verbs = sentence.agreement(index, old, new)
                if verbs is None:
                    return None
                edits |= verbs
    return sentence.edited(edits) if edits else None


class _Sentence:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, list(_TOKEN.finditer(text))

    def word(self, index: int) -> str:
        inside = 0 <= index < len(self.tokens)
        return self.tokens[index][0].lower().replace("’", "'") if inside else ""

    def after_adverbs(self, index: int) -> int:
        index += 1
        while (word := self.word(index)) in ADVERBS or lemmas(word).keys() == {"ADV"}:
            if word in PREPOSITIONS or word in LINKS:
                break
            index += 1
        return index

    def role(self, index: int, own: Forms) -> str:
        word = "I" if self.word(index) == "i" else self.word(index)
        roles = [role for role, form in own._asdict().items() if form == word]
        if roles == ["subject", "object"]:
            return "subject" if self._is_subject(index) else "object"
        if len(roles) == 2:  # her, his and its
            other = next(role for role in roles if role != "determiner")
            return "determiner" if self._opens_noun_phrase(index, other) else other
        return roles[0]

    def _opens_noun_phrase(self, index: int, otherwise: str) -> bool:
        word = self.word(index + 1)
        if not word[:1].isalnum() or word in REFERENT or word in PREPOSITIONS | LINKS:
            return False
        if otherwise == "possessive":
            return word not in AUXILIARIES
        before = self._lemma(index - 1)
        if word in NEVER_OWNED | AUXILIARIES:
            return word == "back" and self.word(index - 1) in PREPOSITIONS
        classes = lemmas(word)
        if before in ("let", "make", "help") and {"VERB", "ADJ"} & classes.keys():
            return False
        return not classes or bool({"NOUN", "ADJ"} & classes.keys())

    def _is_subject(self, index: int) -> bool:
        before, after = self.word(index - 1), self.word(self.after_adverbs(index))
        if self._inverted_verb(index) is not None:
            return True
        if before in PREPOSITIONS and before != "like":
            return False
        if after in AUXILIARIES or after.startswith("'"):
            return True
        if not before.isalpha() or before in LINKS:
            return bool(after[:1].isalpha())
        if "VERB" not in lemmas(after) or after in PREPOSITIONS | NEVER_OWNED:
            return False
        follows_verb = "VERB" in lemmas(before) and self._lemma(index - 1) not in _REPORTING
        if self.word(index) == "it":
            is_past = after in _forms(after, "VBD") and not follows_verb
            return is_past or after in _forms(after, "VBZ")
        return not follows_verb

    def _inverted_verb(self, index: int) -> int | None:
        """Where a question has its verb, as in "Why doesn't it work?"."""
        verb = index - 1 - (self.word(index - 1) == "n't")
        before = self.word(verb - 1)
        if self.word(verb) not in AUXILIARIES and self.word(verb) != "'s":
            return None
        opens = not before.isalpha() or before in LINKS | {"nor", "neither", "only"}
        asks = "?" in self.text[self.tokens[index].end() :]
        has_subject = before in REFERENT or before in AUXILIARIES | {"to", "n't", "who"}
        ends = before in ("that", "which") or before.startswith("'")
        return verb if not (has_subject or ends) and (opens or asks) else None

    def agreement(self, index: int, old: str, new: str) -> dict[int, str] | None:
        """The verbs that change with the subject at `index`."""
        if _person(old) == _person(new):
            return {}
        inverted, verb = self._inverted_verb(index), self.after_adverbs(index)
        if old not in _SINGULAR and {"all", "both"} & set(map(self.word, range(index, verb + 2))):
            return None
        first = verb if inverted is None else inverted
        form = self._agreeing(first, old, new)
        edits = {first: form} if form else {}
        rest = self.word(self.after_adverbs(max(first, index)))
        if new in ("they", "we") and form in ("are", "were", "'re") and rest in ("a", "an"):
            return None
        if form == "am" and self.word(first + 1) == "n't":
            edits |= {first: "are"} if inverted is not None else {first + 1: " not"}
        return edits | ({} if inverted is not None else self._coordinated(first, old, new))

    def _coordinated(self, first: int, old: str, new: str) -> dict[int, str]:
        """Further verbs of the same subject, as in "sings and dances"."""
        edits = {}
        is_present = self.word(first) not in AUXILIARIES and self._agreeing(first, old, new)
        for index in range(first + 1, len(self.tokens)):
            word, verb = self.word(index), self.after_adverbs(index)
            if word in ("and", "but", "or"):
                after = self.word(verb + 1)
                surely = self.word(verb) in AUXILIARIES or (
                    is_present
                    and (
                        index == first + 1
                        or "NOUN" not in lemmas(self.word(verb))
                        or after in REFERENT
                        or after in ("a", "an", "the")
                    )
                )
                if surely and (form := self._agreeing(verb, old, new)):
                    edits[verb] = form
            elif word in LINKS | {".", ";", ":", "!", "?"} or word in ("he", "she", "they", "we"):
                break
        return edits

    def _agreeing(self, index: int, old: str, new: str) -> str | None:
        word = self.word(index)
        if word in _CLITICS.values():
            after = self.word(self.after_adverbs(index))
            perfect = word == "'ve" or (word == "'s" and self._is_active_participle(index, after))
            return _CLITICS[_AGREEING[2 if perfect else 0][_person(new)]]
        for row in _AGREEING:
            if word == row[_person(old)]:
                return row[_person(new)]
        if word in AUXILIARIES or (old in _SINGULAR) == (new in _SINGULAR):
            return None
        was, becomes = ("VBZ", "VBP") if old in _SINGULAR else ("VBP", "VBZ")
        if word not in _forms(word, was) or word in _forms(word, "VBD"):  # "put" may be past
            return None
        return next(iter(_forms(word, becomes)), None)

    def _is_active_participle(self, index: int, word: str) -> bool:
        after = self.word(self.after_adverbs(index) + 1)
        takes_object = after in REFERENT or after in ("a", "an", "the", "that")
        active = takes_object and word in _forms(word, "VBN") and word != "called"
        return active or word in ("been", "got", "had", "become", "come")

    def _lemma(self, index: int) -> str:
        return lemmas(self.word(index)).get("VERB", ("",))[0]

    def edited(self, edits: dict[int, str]) -> str:
        text = self.text
        for index in sorted(edits, reverse=True):
            token, word = self.tokens[index], edits[index]
            opens = index == 0 or self.word(index - 1) in (*'.!?:"“-–', "'")
            if token[0].isupper() and len(token[0]) > 1:
                word = word.upper()
            elif token[0][0].isupper() and (token[0] != "I" or opens):
                word = word[0].upper() + word[1:]
            word = word.replace("'", "’") if "’" in token[0] else word
            text = text[: token.start()] + word + text[token.end() :]
        return text


def _person(referent: str) -> int:
    return 0 if referent in _SINGULAR else 2 if referent == "I" else 1


def _forms(verb: str, tag: str) -> tuple[str, ...]:
    return forms(verb, "VERB").get(tag, ())
