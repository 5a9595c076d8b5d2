"""What release 0.1.0 (commit 263b9cf) promised: its interface, and the files that it stored.

These tests use the public interface alone, so they pass on that commit too. If one fails, mend the
product: `given/` is what a user wrote, and `stored/` is what the release made of it.
"""
