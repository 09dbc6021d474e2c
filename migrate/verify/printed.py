"""Compare two printed lines: their words exactly, their numbers within the tolerance."""

from __future__ import annotations

import re
from decimal import Decimal

from torch_migrate.verify import shown
from torch_migrate.verify.model import Mismatch, Tolerance
from torch_migrate.verify.values import limits

NUMBER = re.compile(r"(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)")
# What differs between any two runs, and what differs only in form.
INCIDENTAL = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\b0x[0-9a-f]{8,}\b", "<address>"),
        (r"\b\d{4}-\d\d-\d\d[ T_]\d\d[:-]\d\d[:-]\d\d(?:[.,]\d+)?", "<time>"),
        (r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
        (r"\bnp\.(?:float|int|uint)\d+\(([^()]*)\)", r"\1"),
        (r"\b(?:np\.True_|True)\b", "1"),
        (r"\b(?:np\.False_|False)\b", "0"),
    ]
]


def without_incidentals(text: str) -> str:
    for pattern, replacement in INCIDENTAL:
        text = pattern.sub(replacement, text)
    return text


def _is_integer(number: str) -> bool:
    return number.lstrip("-").isdigit()


def _close(before: str, after: str, tolerance: Tolerance) -> bool:
    if _is_integer(before) or _is_integer(after):
        return before == after or {before, after} == {"0", "-0"}
    rtol, atol = limits("float32", tolerance)
    old, new = Decimal(before), Decimal(after)
    error = abs(old - new)
    if error <= atol + rtol * abs(float(old)):
        return True
    # Two close values may round apart. With few digits that is rare, and one unit is a real difference.
    digits, exponent = old.as_tuple()[1:]
    return len(digits) >= 4 and exponent == new.as_tuple().exponent and error <= Decimal(1).scaleb(int(exponent))


def difference(before: str, after: str, tolerance: Tolerance) -> Mismatch | None:
    if before == after:
        return None
    old, new = (NUMBER.split(without_incidentals(shown.as_numbers(line))) for line in (before, after))
    if ["".join(words.split()) for words in old[::2]] != ["".join(words.split()) for words in new[::2]]:
        return Mismatch("text differs", before, after)
    pairs = zip(old[1::2], new[1::2], strict=True)
    errors = [abs(float(a) - float(b)) for a, b in pairs if not _close(a, b, tolerance)]
    if errors:
        return Mismatch("numbers differ", before, after, error=max(errors))
    return Mismatch(shown.BECAME_TENSOR, before, after) if shown.became_tensor(before, after) else None
