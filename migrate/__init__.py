"""Rewrite PyTorch 0.3 code for today's torch. The Python interface is `torch_migrate.api`."""
