"""Analyses of a reranker, contrastive sets, human rating and the HTML report."""
