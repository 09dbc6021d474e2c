"""Run code before and after its migration, and compare."""
