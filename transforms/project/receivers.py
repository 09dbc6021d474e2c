"""Whether the thing before `.item()` or `.data[0]` is a tensor, as far as its own scope shows."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterable

from torch_migrate.transforms.project.bindings import Bindings

_NOT_TORCH = {"numpy", "scipy", "pandas", "sklearn", "h5py", "cv2", "tensorflow", "jax", "chainer", "cupy", "mxnet"}
_DATASETS = ("torch.utils.", "torchvision.datasets.", "torchtext.")
_TENSOR_METHODS = {"cuda", "cpu", "detach", "float", "long", "double", "unsqueeze", "view_as", "contiguous", "clamp"}
_ARRAY_METHODS = {"numpy", "asnumpy", "astype", "to_numpy"}
_REDUCTIONS = {"sum", "mean", "max", "min", "norm", "std", "var"}
_LOSS_ENDINGS = ("Loss", "_loss", "cross_entropy", "cross_entropy_with_logits", "kl_div")


class Held(enum.Enum):
    """In the order in which they decide what an operation on several of them gives."""

    TENSOR = enum.auto()
    SCALAR = enum.auto()  # A tensor that is one number.
    FOREIGN = enum.auto()  # An array, or a dataset.
    UNKNOWN = enum.auto()
    INSTANCE = enum.auto()  # Of one of the file's own classes.
    LAYER = enum.auto()
    CRITERION = enum.auto()

    @property
    def is_tensor(self) -> bool:
        return self in (Held.TENSOR, Held.SCALAR)


class Receivers:
    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._by_name: dict[int, Held] = {}

    def held(self, node: ast.expr) -> Held:
        match node:
            case ast.Name():
                return self._of_name(node)
            case ast.Call():
                return self._of_call(node)
            case ast.BinOp(left=left, right=right) | ast.Compare(left=left, comparators=[right]):
                return _combined([self.held(left), self.held(right)])
            case ast.UnaryOp(operand=inner) | ast.Attribute(value=inner, attr="data" | "grad" | "T" | "values"):
                return self.held(inner)
            case ast.Subscript(value=inner):
                return self.held(inner)
            case ast.Attribute(attr="weight" | "bias"):
                return Held.TENSOR
        return Held.UNKNOWN

    def _of_name(self, name: ast.Name) -> Held:
        bound = self._bindings.of(name)
        if id(bound) in self._by_name:
            return self._by_name[id(bound)]
        if self._is_differentiated(name):
            return Held.SCALAR
        if not bound:
            return Held.UNKNOWN
        self._by_name[id(bound)] = Held.UNKNOWN  # For `x = x + 1`.
        values = {self.held(self._bindings.enter(value)) for value in bound if isinstance(value, ast.expr)}
        values.discard(Held.UNKNOWN)
        if len(values) == 1 or (values and all(value.is_tensor for value in values)):
            self._by_name[id(bound)] = _combined(values)
        return self._by_name[id(bound)]

    def _is_differentiated(self, name: ast.Name) -> bool:
        """`backward()` without an argument is for scalars alone."""
        for node in self._bindings.nodes_with(f"{name.id}.backward("):
            match node:
                case ast.Call(func=ast.Attribute(value=ast.Name() as owner, attr="backward"), args=[]):
                    if owner.id == name.id and self._bindings.of(owner) == self._bindings.of(name):
                        return True
        return False

    def _of_call(self, call: ast.Call) -> Held:
        if dotted := self._bindings.dotted(call.func):
            return _of_library(dotted, call)
        if isinstance(call.func, ast.Name) and any(
            isinstance(one, ast.ClassDef) for one in self._bindings.of(call.func)
        ):
            return Held.INSTANCE
        if not isinstance(call.func, ast.Attribute):
            results = {Held.LAYER: Held.TENSOR, Held.CRITERION: Held.SCALAR}
            return results.get(self.held(call.func), Held.UNKNOWN)
        method, owner = call.func.attr, self.held(call.func.value)
        if method in _ARRAY_METHODS:
            return Held.FOREIGN
        if owner is Held.TENSOR and is_reduction(call):
            return Held.SCALAR
        if method in _TENSOR_METHODS and owner in (Held.UNKNOWN, Held.FOREIGN):
            return Held.TENSOR
        return Held.UNKNOWN if owner is Held.INSTANCE else owner


def is_reduction(node: ast.expr) -> bool:
    """`x.sum()` or the like, over all of x."""
    match node:
        case ast.Call(func=ast.Attribute(attr=method), args=[], keywords=[]):
            return method in _REDUCTIONS
    return False


def _of_library(dotted: str, call: ast.Call) -> Held:
    package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    if package in _NOT_TORCH or dotted.startswith(_DATASETS):
        return Held.FOREIGN
    if package != "torch" or name == "load":
        return Held.UNKNOWN
    keywords = {keyword.arg for keyword in call.keywords}
    is_loss = name.endswith(_LOSS_ENDINGS) and keywords.isdisjoint({"reduce", "reduction"})
    if dotted.startswith("torch.nn.") and name[0].isupper() and name != "Parameter":
        return Held.CRITERION if is_loss else Held.LAYER
    if is_loss or (name in _REDUCTIONS and len(call.args) == 1 and not keywords):
        return Held.SCALAR
    return Held.TENSOR


def _combined(operands: Iterable[Held]) -> Held:
    return min(operands, key=lambda held: held.value)
