"""Variables and autograd."""
