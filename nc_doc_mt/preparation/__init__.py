"""Raw text to vocabularies and token ids, and monolingual text to synthetic pairs."""
