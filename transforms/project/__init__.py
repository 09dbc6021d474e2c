"""A project's modules, what they import, and which release of torch each was written for."""
