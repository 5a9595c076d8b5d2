"""A model's name in, an object that plays a role out."""
