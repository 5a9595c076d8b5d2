"""The forms of the English personal pronouns. A referent is named by its subject form."""

import re
from typing import NamedTuple


class Forms(NamedTuple):
    subject: str
    object: str
    determiner: str
    possessive: str
    reflexive: str


FORMS = {
    row.split()[0]: Forms(*row.split())
    for row in (
        "he him his his himself",
        "she her her hers herself",
        "it it its its itself",
        "they them their theirs themselves",
        "you you your yours yourself",
        "we us our ours ourselves",
        "I me my mine myself",
    )
}
REFERENT = {form.lower(): name for name, forms in FORMS.items() for form in forms}
# Not the abbreviations IT and US, nor the numeral of a name such as "Elizabeth I."
PRONOUN = re.compile(
    rf"(?<![\w/@#.-])(?!IT\b|US\b|I\.)(?i:{'|'.join(REFERENT)})\b(?![-/@]|\.\w)",
)


def mentions(text: str) -> list[str]:
    """The referent of each pronoun, in order."""
    return [REFERENT[match[0].casefold()] for match in PRONOUN.finditer(text) if match[0].isascii()]
