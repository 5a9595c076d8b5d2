"""Languages by their ISO codes."""

import re
from dataclasses import dataclass

from nc_doc_mt.core.errors import UserError


@dataclass(frozen=True)
class Language:
    code: str  # two letters where the language has them
    three_letters: str
    name: str  # in English
    variant: str  # what followed the code, in lower case: "tw" for zh-TW


def language(tag: str) -> Language:
    """Looks up a code such as "de", "deu" or "zh-TW"."""
    import pycountry

    code, variant, *_ = (*re.split("[-_]", tag.lower()), "")
    found = pycountry.languages.get(**{"alpha_2" if len(code) == 2 else "alpha_3": code})
    if found is None:
        raise UserError(f"{tag!r} is not an ISO 639 language code, such as de or zh")
    name = re.sub(r"^Modern | \(.*\)$", "", found.name)
    return Language(getattr(found, "alpha_2", found.alpha_3), found.alpha_3, name, variant)
