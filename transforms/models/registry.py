"""The libraries that are modelled. The interpreter knows them only through this module and `names`."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

from torch_migrate.transforms.domain.values import NO_TENSOR, UNKNOWN, Sort, Value, possibly, thing
from torch_migrate.transforms.models import fastai, foreign, numpy, pandas, sklearn, torchvision, tqdm, unknowns
from torch_migrate.transforms.models.library import Library, Model, ObjectModel, SortModel, TypeTest, gives
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.python import library as python
from torch_migrate.transforms.models.python import records, sequences
from torch_migrate.transforms.models.torch import hooks, subclasses
from torch_migrate.transforms.models.torch import library as torch

# Only one library has anything to say on what each of these answers, so they are passed on as they are.
__all__ = ["hooks", "records", "sequences", "subclasses", "unknowns"]

T = TypeVar("T")

# The order decides between operands: a tensor times an array is a tensor, and either times an unknown keeps its sort.
LIBRARIES = (
    python.LIBRARY,
    torch.LIBRARY,
    numpy.LIBRARY,
    unknowns.LIBRARY,
    torchvision.LIBRARY,
    pandas.LIBRARY,
    sklearn.LIBRARY,
    tqdm.LIBRARY,
    fastai.LIBRARY,
)

_NOT_MODELLED = Library()
_BY_PACKAGE = {package: library for library in LIBRARIES for package in library.packages}
_MODELLED_SORTS = {sort: model for library in LIBRARIES for sort, model in library.sorts.items()}

SORTS = {sort: _MODELLED_SORTS.get(sort, SortModel()) for sort in Sort}
TYPE_PREDICATES: dict[object, str] = {
    function: tested for library in LIBRARIES for function, tested in library.type_predicates.items()
}
_ARITHMETIC = [library.arithmetic for library in LIBRARIES if library.arithmetic]
_COMPARISONS = [library.compare for library in LIBRARIES if library.compare]
_TYPE_TESTS = [library.type_test for library in LIBRARIES if library.type_test]


def library_of(dotted: str) -> Library:
    return _BY_PACKAGE.get(dotted.partition(".")[0], _NOT_MODELLED)


@cache
def function(dotted: str) -> Model:
    """The model of the function or class of this name."""
    library = library_of(dotted)
    if dotted in library.functions:
        return library.functions[dotted]
    found = _first_match(library.families, dotted)
    if found is None:
        return _unmodelled(dotted)
    family, match = found
    member = match[1]
    return lambda context, call: family(context, member, call)


def _unmodelled(dotted: str) -> Model:
    if foreign.gives_no_tensors(dotted):
        return gives(NO_TENSOR)
    if dotted.startswith(("torch.", "torchvision.", "builtins.")):
        return unknowns.result_of_pure
    return unknowns.result_of_outside


@cache
def objects_of(class_name: str) -> ObjectModel:
    if found := _first_match(library_of(class_name).objects, class_name):
        return found[0]
    return foreign.OBJECT if foreign.gives_no_tensors(class_name) else ObjectModel()


def part_of_outside(context: Context, ref: object) -> Value:
    """An item of something that is known only by its name, such as `sys.argv`."""
    if ref == "sys.modules":  # The key is nearly always `__name__`.
        return possibly(thing(context.module))
    return NO_TENSOR if isinstance(ref, str) and foreign.gives_no_tensors(ref) else UNKNOWN


def _first_match(by_pattern: Mapping[str, T], name: str) -> tuple[T, re.Match[str]] | None:
    for pattern, entry in by_pattern.items():
        if match := re.fullmatch(pattern, name):
            return entry, match
    return None


def arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value:
    for model in _ARITHMETIC:
        if result := model(context, operator, left, right):
            return result
    return NO_TENSOR


def compare(left: Value, right: Value) -> Value | None:
    """None if the result is a plain bool."""
    for model in _COMPARISONS:
        if result := model(left, right):
            return result
    return None


def type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    for model in _TYPE_TESTS:
        if shown := model(context, variable, value, types):
            return shown
    return None
