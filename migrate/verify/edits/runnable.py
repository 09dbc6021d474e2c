"""Which operations the trial of an edit may really run: those that only compute."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax

_LIBRARIES = frozenset("torch numpy math collections fractions builtins".split())
_BUILTINS = frozenset(
    "abs all any bool dict enumerate float getattr hasattr int isinstance iter len list max min next object range "
    "reversed round set sorted str sum tuple type zip complex".split()
)
REACHES_OUT = frozenset(
    "load save savez savez_compressed savetxt loadtxt genfromtxt fromfile from_file tofile dump memmap hub distributed "
    "multiprocessing model_zoo serialization ffi cpp_extension ctypeslib lib set_device synchronize share_memory_ "
    "set_default_tensor_type set_default_dtype set_grad_enabled set_num_threads DataLoader".split()
)
TORCHS_OWN = frozenset({"data", "grad", "_backend"})
STRUCTURE = (ast.Tuple, ast.List, ast.Slice, ast.Starred, ast.keyword, ast.Constant)


class Untriable(Exception):
    """The message says why the code cannot be run on its own."""


def not_run(name: str) -> Untriable:
    return Untriable(f"it uses {name}, which is not run")


def is_harmless(dotted: str) -> bool:
    """It computes, and touches no file, network or global setting."""
    top, *rest = dotted.split(".")
    if top == "builtins":
        return len(rest) == 1 and rest[0] in _BUILTINS
    return top in _LIBRARIES and REACHES_OUT.isdisjoint(rest)


def can_run(node: ast.AST, facts: Facts) -> bool:
    """Its own operation is Python's or a library's, not the user's."""
    if isinstance(node, ast.Call):
        if name := facts.callee(node):
            return is_harmless(name)
        if made := facts.made(node.func):
            return all(layer.name.endswith(("Loss", "Embedding")) for layer in made)
        return isinstance(node.func, ast.Attribute) and not facts[node.func].is_identified and can_run(node.func, facts)
    if isinstance(node, ast.Attribute | ast.Subscript):
        owner = facts[node.value]
        if isinstance(node, ast.Attribute) and node.attr not in TORCHS_OWN and not flow.is_callee(node, facts):
            return bool(facts.name(node)) or owner.is_tensor
        return syntax.attribute_name(node) not in REACHES_OUT and (owner.may_be_tensor or not owner.is_identified)
    return isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Compare, *STRUCTURE))
