"""Where code runs and where its tensors live: GPU switches, and what indexes what."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from torch_migrate.transforms.domain.values import SWITCH
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.models import layers

# A user's switch comes from the command line or a configuration, so its name is all that there is to go by.
_SWITCH_NAME = re.compile(r"cuda|gpu|cpu|device|^cu$", re.IGNORECASE)
_TAKE_INDICES = {
    "index_select": 1,
    "gather": 1,
    "scatter": 1,
    "scatter_": 1,
    "scatter_add_": 1,
    "index_add_": 1,
    "index_fill_": 1,
    "index_copy_": 1,
}


def _is_switch(test: ast.AST, facts: Facts) -> bool:
    for node in ast.walk(test):
        word = getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "value", None)
        if facts[node].tags & SWITCH or (isinstance(word, str) and _SWITCH_NAME.search(word)):
            return True
    return False


def _leaves(body: list[ast.stmt]) -> bool:
    last = body[-1]
    return isinstance(last, ast.Raise | ast.Return) or (isinstance(last, ast.Expr) and "exit" in ast.unparse(last)[:9])


def is_guarded(node: ast.AST, facts: Facts) -> bool:
    """The user's own code decides whether this runs on a GPU."""
    inner = node
    for outer in facts.ancestors(node):
        if (
            isinstance(outer, ast.If | ast.IfExp | ast.While)
            and inner is not outer.test
            and _is_switch(outer.test, facts)
        ):
            return True
        if isinstance(outer, ast.BoolOp) and any(_is_switch(v, facts) for v in outer.values if v is not inner):
            return True
        if isinstance(outer, ast.FunctionDef) and outer.name == "cuda":
            return True
        if isinstance(inner, ast.stmt) and not isinstance(outer, ast.Module | ast.ClassDef):
            block = facts.block(inner)
            for earlier in block[: block.index(inner)]:
                if (
                    isinstance(earlier, ast.Assert) or (isinstance(earlier, ast.If) and _leaves(earlier.body))
                ) and _is_switch(earlier.test, facts):
                    return True
        inner = outer
    return False


def is_for_old_torch(node: ast.AST, facts: Facts) -> bool:
    """The user's own test, `hasattr(x, "item")`, keeps today's torch away from it."""
    tests = (outer.test for outer in facts.ancestors(node) if isinstance(outer, ast.If | ast.IfExp))
    return any(
        isinstance(test, ast.Call)
        and facts.callee(test) == "builtins.hasattr"
        and syntax.is_constant(test.args[-1], "item")
        for test in tests
    )


def group_mentions(facts: Facts, *words: str) -> bool:
    """This file, or one that it is connected to by imports, has one of these words."""
    group = facts.module.project.group(facts.module.path)
    return any(word in module.source.raw for module in group if module.source for word in words)


def is_backend_embedding(node: ast.AST, facts: Facts) -> bool:
    """`x._backend.Embedding`, under any of its names."""
    if isinstance(node, ast.Attribute) and node.attr == "Embedding" and getattr(node.value, "attr", "") == "_backend":
        return True
    name = facts.name(node)
    return name.startswith(("torch.nn._functions.", "torch.nn.backends.")) and name.endswith(".Embedding")


class Lookup(NamedTuple):
    indices: ast.expr
    table: ast.expr  # A tensor, or an embedding layer.
    is_layer: bool = False
    is_embedding: bool = True


def lookup(call: ast.Call, facts: Facts) -> Lookup | None:
    """What this call indexes, and with what, if it is an embedding, a gather or the like."""
    func, name = call.func, facts.callee(call)
    method = syntax.method_name(call)
    if method != "apply" and method not in _TAKE_INDICES and not name.startswith("torch.") and not facts.made(func):
        return None
    first, second = syntax.argument(call, 0, "input"), syntax.argument(call, 1, "weight", "embedding_matrix")
    if first and facts.is_a(func, "torch.nn.Embedding"):
        return Lookup(first, func, is_layer=True) if facts.made(func) else None
    if name == "torch.nn.functional.embedding" or (
        syntax.method_name(call) == "apply" and is_backend_embedding(syntax.receiver(call), facts)
    ):
        return Lookup(first, second) if first and second else None
    if name.startswith("torch.") and name[6:] in _TAKE_INDICES:
        indices = syntax.argument(call, 2, "index")
        return Lookup(indices, first, is_embedding=False) if first and indices else None
    if not name and syntax.method_name(call) in _TAKE_INDICES and facts[syntax.receiver(call)].is_tensor:
        indices = syntax.argument(call, 1, "index")
        return Lookup(indices, syntax.receiver(call), is_embedding=False) if indices else None
    return None


def in_layer(node: ast.AST, facts: Facts) -> bool:
    """It is in a method of an `nn.Module`, whose weights can be moved without its knowing."""
    cls = facts.enclosing_class(node)
    return (
        cls is not None and cls.inherits(layers.ANY_LAYER[:9]) and getattr(facts.scope(node), "name", "") != "__init__"
    )
