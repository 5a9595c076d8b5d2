"""Flax modules and their partitioning."""
