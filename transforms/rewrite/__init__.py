"""The rule interface, and applying edits."""
