"""The errors that people meet first."""
