"""The semantics of torch 0.3 on the installed torch."""
