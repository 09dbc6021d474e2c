"""The abstract interpreter, and the solver that runs it until nothing changes."""
