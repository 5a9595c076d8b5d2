"""What the releases promised: their interface, and the files that they stored.

All is from 0.1.0 (commit 263b9cf), unless a test names a later release.

If one of these tests fails, mend the product: `given/` is what a user wrote, and `stored/` is what
the release made of it.
"""
