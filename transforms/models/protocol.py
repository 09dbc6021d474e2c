"""All that a model may ask of the interpreter that is running it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Protocol

from torch_migrate.transforms.domain.objects import Call, Class, Made
from torch_migrate.transforms.domain.values import UNKNOWN, Sort, Value
from torch_migrate.transforms.model import Release
from torch_migrate.transforms.project.modules import Module


class Context(Protocol):
    module: Module  # The file that the running code stands in.
    release: Release  # The likeliest one that the running file was written for.
    legacy: bool  # That file is read as written for torch 0.3.
    env: dict[str, Value]  # The variables at this point of the code.

    # Python's own operations, on a value of any sort. They may run the project's code.

    def call(self, callee: Value, call: Call) -> Value:
        """`callee(...)`."""

    def attribute(self, owner: Value, name: str) -> Value:
        """`owner.name`."""

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        """`owner.name = value`."""

    def item(self, owner: Value, index: Value) -> Value:
        """`owner[index]`."""

    def element(self, iterable: Value) -> Value:
        """What a loop over it gives."""

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        """`left + right` and the like."""

    def parent_class(self) -> Value:
        """`super()`."""

    def namespace(self, owner: Value) -> Value:
        """`vars(owner)`."""

    def attribute_names(self, owner: Value) -> list[str]:
        """`dir(owner)`, as far as the project defines or assigns them."""

    # Lists and dicts.

    def container(self, sort: Sort, place: object) -> Value:
        """The list or dict that is made at this node, or other place. It is the same one each time that it runs."""

    def store(self, container: Value, value: Value, key: Value = UNKNOWN) -> None:
        """Put a value into a list or a dict."""

    def disorder(self, sequence: Value) -> None:
        """Move or remove items of a list."""

    def fixed_items(self, sequence: Value) -> tuple[Value, ...] | None:
        """Its items, if it is a sequence and their number and order are known."""

    def cases(self, iterable: Value) -> list[Value]:
        """What a loop over it gives, told apart as far as it can be."""

    def entries(self, mapping: Value) -> list[tuple[Value, Value]]:
        """Each key that is a known string, with its value. One more pair stands for all the other keys."""

    # What is not modelled.

    def suspicions(self, values: Iterable[Value]) -> int:
        """The tags of an unknown that may be any of these values, or anything in them."""

    def note_name(self, name: str, value: Value) -> None:
        """Say that the value is kept under this name, in an object that is not known."""

    def under_name(self, name: str) -> Value:
        """An unknown that may be any tensor or container that the project keeps in an attribute or key of this name."""

    # Objects of classes from outside the project.

    def make(self, name: str, call: Call, node: ast.AST | None = None) -> Value:
        """The object of this class that is made at `node`, or else by the call itself."""

    def any_object(self, name: str) -> Made:
        """The one object that stands for those of this class of which nothing more is known."""

    def record_input(self, layer: Made, value: Value) -> None:
        """Keep what a layer is applied to, for the rules."""

    # What the running statement does to autograd.

    def trains(self) -> None:
        """It runs a backward pass."""

    def builds(self) -> None:
        """It records a graph."""

    def uses_parameters(self, call: Call) -> None:
        """These arguments meet trainable parameters, which records a graph unless one of them is volatile."""

    # The project.

    def classes_with_method(self, name: str) -> list[Class]:
        """The project's classes that define it, among those that have been seen so far."""
