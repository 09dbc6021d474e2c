"""The abstract interpreter, and the solver that runs it until nothing changes.

`program` and `machine` hold the state: that of a whole group of modules, and that of one run of one function. Most of
the others are functions of a machine, one module for each part of Python. `interpreter` joins them up, `solver` decides
what runs when, and `incremental` follows an edit. What a library returns is asked of `models`.
"""
