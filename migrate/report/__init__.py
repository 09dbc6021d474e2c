"""Findings and diffs, for people and for programs."""
