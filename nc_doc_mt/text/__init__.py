"""Tokenizers, normalisation, sentence splitting and word counts."""
