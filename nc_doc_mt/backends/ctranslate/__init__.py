"""Translation models in CTranslate2's format, run by that library."""
