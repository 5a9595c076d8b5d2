"""A name or a folder in; a module, its parameters and its tokenizers out."""
