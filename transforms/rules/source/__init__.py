"""Syntax, pins and marks."""
