"""Turns edits into new text."""
