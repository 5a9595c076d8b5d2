"""Contrastive sets: pools whose right candidate is marked, to test the use of context."""
