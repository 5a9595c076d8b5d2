"""Measurements of quality, speed and TPU memory. Run them from the top of a checkout."""
