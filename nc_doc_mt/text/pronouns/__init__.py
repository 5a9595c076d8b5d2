"""Pronouns: which ones an English sentence has, which its source allows, and changing them."""
