"""`fix --pins`: requirements that fit the migrated code."""
