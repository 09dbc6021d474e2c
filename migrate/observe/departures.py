"""Find the first expression whose value differs between two runs.

Much may differ without being a fault: the form of a value, the answer of a type test, an address, and what an edit
changed on purpose. Those are passed over, since whatever harm they do shows in a later value.
"""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cache

from torch_migrate.observe.probing import Probed
from torch_migrate.observe.records import Record, Records
from torch_migrate.observe.sites import Sites
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.observed import Seen
from torch_migrate.verify import printed, values
from torch_migrate.verify.compare import MOST_SLACK
from torch_migrate.verify.model import Mismatch, Tolerance

_TYPE_TESTS = {"isinstance", "is_tensor", "type", "hasattr", "volatile", "requires_grad"}
_SMALLEST_ADDRESS = 1 << 32
_NUMERIC = {Seen.TENSOR, Seen.ARRAY, Seen.NUMBER}


class Departures:
    def __init__(self, sites: Sites, migrated: Probed, old: Records, new: Records, tolerance: Tolerance) -> None:
        self._has_ended = old.is_complete and new.is_complete
        self._sites, self._edited = sites, migrated.edited
        self._old, self._new = old, new
        self._tolerance = replace(tolerance, slack=MOST_SLACK)
        self._only_ran_more_often = cache(self._is_one_within_other)

    def first(self, until: float, passed_over: Container[int]) -> tuple[Record, Record, Mismatch] | None:
        """Among the old run's values up to the event of this `order`."""
        for old in self._old.in_order:
            if old.order > until:
                break
            new = None if old.site in passed_over else self._new.by_key.get(old.key)
            if new and (mismatch := self.mismatch(old, new)) and self._is_fault(old, new):
                return old, new, mismatch
        return None

    def first_derivative(self) -> tuple[Record, Record, Mismatch] | None:
        """The operation that is given the same gradient and passes on another; and the operand that gets that."""
        agreeing: list[Record] = []
        differing: dict[int, tuple[Record, Mismatch]] = {}
        for key, gradient in self._old.gradients.items():
            if key not in self._new.gradients or key[1] in self._edited:
                continue
            if mismatch := self._difference(gradient, self._new.gradients[key]):
                differing.setdefault(key[1], (self._old.by_key[key], mismatch))
            elif not differing:
                agreeing.append(self._old.by_key[key])
        for operation in reversed(agreeing):
            for operand in self._sites.inside(self._sites.all[operation.site].node):
                if operand in differing:
                    return operation, *differing[operand]
        return None

    def mismatch(self, old: Record, new: Record) -> Mismatch | None:
        if old.form.kind is new.form.kind is Seen.TEXT:
            return printed.difference(old.snapshot, new.snapshot, self._tolerance)
        kinds = {old.form.kind, new.form.kind}
        if Seen.OTHER in kinds and kinds & _NUMERIC:
            return Mismatch("types differ")
        return self._difference(old.snapshot, new.snapshot)

    def _difference(self, old: object, new: object) -> Mismatch | None:
        found = None if old == new else values.difference(old, new, self._tolerance)
        return found if found and found.reason != "dtypes differ" else None

    def operands(self, record: Record) -> Iterator[tuple[Record, Record | None]]:
        """The values that it was computed from, on both sides."""
        for site in self._sites.inside(self._sites.all[record.site].node):
            if old := self._old.latest(site, record.order):
                yield old, self._new.by_key.get(old.key)

    def _is_fault(self, old: Record, new: Record) -> bool:
        if self._only_ran_more_often(old.site):
            return False
        is_name = isinstance(self._sites.all[old.site].node, ast.Name)
        if is_name and len(self._new.by_site[old.site]) != len(self._old.by_site[old.site]) and self._has_ended:
            return False  # It computes nothing, so it is likelier that two other calls have been paired.
        if old.site in self._edited and not (old.size == new.size > 0 or old.form.kind is new.form.kind is Seen.TEXT):
            return False
        if {old.form.kind, new.form.kind} & {Seen.TENSOR, Seen.ARRAY}:
            return True
        return not self._is_type_test(old.site) and not self._is_incidental(old)

    def _is_type_test(self, site: int) -> bool:
        node = self._sites.all[site].node
        return any(syntax.last_name(part) in _TYPE_TESTS for part in ast.walk(node))

    def _is_incidental(self, old: Record) -> bool:
        """A plain value that comes from nowhere in sight, such as a process's id, or that is made of such a one."""
        operands = [pair for pair in self.operands(old) if pair[0].form.kind is not Seen.OTHER]
        if old.form.kind is Seen.SEQUENCE:
            return not operands and all(item.kind is not Seen.TENSOR for item in old.form.items)
        if old.site in self._edited:
            return all(operand.form.kind is not Seen.TENSOR for operand, _ in operands)
        if _is_address(old):
            return True
        differing = [operand for operand, new in operands if new and self._differs(operand, new)]
        if old.form.dtype == "bool" and differing and all(map(_is_address, differing)):
            return False  # Whether two things are one does not depend on where they lie.
        return not operands or bool(differing)

    def _differs(self, old: Record, new: Record) -> bool:
        return new.form.kind is Seen.OTHER or self.mismatch(old, new) is not None

    def _is_one_within_other(self, site: int) -> bool:
        """Where a type test now takes the other branch, a site runs more often on one side, and the counts slip."""
        shorter, longer = sorted((self._old.by_site[site], self._new.by_site[site]), key=len)
        if len(shorter) == len(longer):
            return False
        rest = iter(longer)
        return all(any(not self.mismatch(record, other) for other in rest) for record in shorter)


def _is_address(record: Record) -> bool:
    return isinstance(record.snapshot, int) and abs(record.snapshot) >= _SMALLEST_ADDRESS
