"""What may be true of a tensor's method or attribute, whatever it is called on.

The table in `models/torch/operations.py` says which operations have each trait.
"""

from __future__ import annotations

import enum


class Trait(enum.Enum):
    BECOMES_RESULT = "afterwards, all that is known of its result is known of the tensor itself"
    CASTS = "it gives the same numbers in the dtype that it is named after"
    IGNORES_HISTORY = "it gives a size, a list, a number or a mask, so the tensor's history makes no difference"
    IN_PLACE = "it changes the elements or the shape of the tensor, and gives the tensor back"
    KEEPS_VALUES = "it only rearranges or moves the elements"
    NEEDS_A_DIMENSION = "it fails, or gives something else, on a tensor with no dimensions"
    NEEDS_NUMBERS = "it fails, or gives something else, on bools"
    ONLY_ON_TENSORS = "no other common type has it, so calling it shows that an unknown value is a tensor"
    REDUCES = "without a `dim`, it gives one number for the whole tensor"
    RESHAPES_IN_PLACE = "it changes the shape of the tensor itself"
    SHARES_MEMORY = "writing to its result changes the tensor"
    TAKES_INDICES = "it takes a `dim`, and then a tensor of indices"
    TAKES_MASK = "its first argument is a mask"
    TAKES_SIZES = "its arguments are whole numbers"

    __hash__ = object.__hash__  # Rules look traits up for every call, and an enum's own hash is written in Python.
