"""Rewrite PyTorch 0.3 code for today's torch."""
