"""Functions and arguments of torch that were renamed, reordered or removed."""
