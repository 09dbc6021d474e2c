"""Old checkpoints: reading them without running them, and upgrading them."""
