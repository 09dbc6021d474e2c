"""Turns edits into new text, with libcst. `rewrite.Rewrite` is the way in.

libcst takes a quarter of a second to import, so nothing outside imports `rewrite` until there is an edit to make.
"""
