"""Calls that index a table with a tensor: embeddings, `gather` and the like."""

from __future__ import annotations

import ast
from typing import NamedTuple

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.facts import Facts, flow, operations, syntax

_TAKE_INDICES = operations.having(Trait.TAKES_INDICES)
_FUNCTIONS = {"torch.nn.functional.embedding", *(f"torch.{name}" for name in _TAKE_INDICES)}
_METHODS = {"apply", *_TAKE_INDICES}


class Lookup(NamedTuple):
    indices: ast.expr
    table: ast.expr  # A tensor, or an embedding layer.
    is_layer: bool = False
    is_embedding: bool = True


def lookup(call: ast.Call, facts: Facts) -> Lookup | None:
    """What this call indexes, and with what."""
    name, method = facts.callee(call), syntax.method_name(call)
    is_suspect = name in _FUNCTIONS or method in _METHODS or (not name and facts[call.func].refs)
    if not is_suspect:  # Every call is asked about, and most end here.
        return None
    if not name and facts.made(call.func) and facts.is_a(call.func, "torch.nn.Embedding"):
        indices = syntax.argument(call, 0, "input")
        return Lookup(indices, call.func, is_layer=True) if indices else None
    is_old_embedding = method == "apply" and is_backend_embedding(syntax.receiver(call), facts)
    if name == "torch.nn.functional.embedding" or is_old_embedding:
        indices, table = syntax.argument(call, 0, "input"), syntax.argument(call, 1, "weight", "embedding_matrix")
        return Lookup(indices, table) if indices and table else None
    if name in _FUNCTIONS:
        indices, table = syntax.argument(call, 2, "index"), syntax.argument(call, 0, "input")
    elif not name and method in _TAKE_INDICES and facts[syntax.receiver(call)].is_tensor:
        indices, table = syntax.argument(call, 1, "index"), syntax.receiver(call)
    else:
        return None
    return Lookup(indices, table, is_embedding=False) if indices and table else None


def is_backend_embedding(node: ast.AST, facts: Facts) -> bool:
    """`x._backend.Embedding`, under any of its names."""
    match node:
        case ast.Attribute(ast.Attribute(attr="_backend"), "Embedding"):
            return True
    name = facts.name(node)
    return name.startswith(("torch.nn._functions.", "torch.nn.backends.")) and name.endswith(".Embedding")


def is_used_as_index(node: ast.AST, facts: Facts) -> bool:
    """In brackets or in a lookup, here or through the variable that it is assigned to."""
    for use in flow.aliases(node, facts):
        call = facts.parents[use]
        found = lookup(call, facts) if isinstance(call, ast.Call) else None
        if flow.is_index(use, facts) or (found and found.indices is use):
            return True
    return False
