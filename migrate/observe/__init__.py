"""`--run`: watch the old code, migrate with what it did, and verify the result."""
