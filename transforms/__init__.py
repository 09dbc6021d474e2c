"""Text in, findings and edits out: no files, no printing, no torch."""
