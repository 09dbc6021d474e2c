"""What libraries return: one module or sub-package for each, all listed in `registry`.

`protocol` says what a model may ask of the interpreter, and `library` what it may tell it.
"""
