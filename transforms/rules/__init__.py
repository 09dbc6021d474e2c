"""The rules, one a file, by topic. They are discovered, not listed."""
