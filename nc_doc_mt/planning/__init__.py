"""Compiling for a TPU without one: whether a configuration fits, and the least time it takes."""
