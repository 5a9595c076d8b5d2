"""Keeping from the models what they would spoil, and putting it back into their translations."""
