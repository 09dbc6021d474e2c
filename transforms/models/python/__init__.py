"""Python's builtins and standard library. `library` lists all that is modelled."""
