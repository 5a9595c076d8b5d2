"""The objective, the document beam search and tuning. No JAX, files or flags."""
