"""The old torch.nn."""
