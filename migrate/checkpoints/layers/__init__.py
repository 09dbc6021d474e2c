"""Gives each pickled layer the attributes that its class reads today, with the values that keep its behaviour.

`table` has a row for each kind of layer, `recognition` finds a module's row, and the rest holds what the rows call.
"""
