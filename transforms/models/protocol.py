"""All that a model may ask of the interpreter that is running it."""

from __future__ import annotations

import ast
from typing import Protocol

from torch_migrate.transforms.domain.objects import Call, Class, Made
from torch_migrate.transforms.domain.values import Sort, Value
from torch_migrate.transforms.project.modules import Module


class Context(Protocol):
    module: Module  # The file that the running code stands in.
    legacy: bool  # That file is read as written for torch 0.3.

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

    # Lists and dicts.

    def container(self, sort: Sort, node: ast.AST | None) -> Value:
        """The list or dict that is made at this node. It is the same one each time that the node runs."""

    def store(self, container: Value, value: Value, key: str | None = None) -> None:
        """Put a value into a list or a dict. A key of None is one that is not known."""

    def was_grown(self, container: Value) -> bool:
        """Something is put into it after it is made, so its `items` are not all that it holds."""

    # Objects of classes from outside the project.

    def make(self, name: str, call: Call, node: ast.AST | None = None) -> Value:
        """The object of this class that is made at `node`, or else by the call itself."""

    def any_object(self, name: str) -> Made:
        """The one object that stands for those of this class of which nothing more is known."""

    def shared_attribute(self, class_name: str, name: str) -> Value:
        """An attribute that all the objects of this class are taken to have in common."""

    def set_shared_attribute(self, class_name: str, name: str, value: Value) -> None:
        """Assign to one, as a statement does: in a branch that is ruled out, nothing happens."""

    def declare_shared_attribute(self, class_name: str, name: str, value: Value) -> None:
        """Say what one may be, whether or not this code is reached."""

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
