"""0.3 had no 0-d tensors."""
