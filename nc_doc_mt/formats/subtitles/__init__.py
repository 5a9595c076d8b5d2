"""Subtitles. A file is one document, and only the text of its cues changes."""
