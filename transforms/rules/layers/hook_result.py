"""What a forward pre-hook returned was ignored; since 1.2 it replaces the layer's input.

A hook that only records or adjusts something, and happens to return it, now changes what the layer computes. It must
return None.
"""

import ast

from torch_migrate.transforms.domain.objects import Bound, Function
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual, note

rule = Rule(
    "hook-result",
    __doc__,
    example=Example(
        "layer.register_forward_pre_hook(lambda module, inputs: seen.setdefault(module, inputs))",
        "layer.register_forward_pre_hook(lambda module, inputs: seen.update({module: inputs}))",
        setup="import torch\nlayer, seen = torch.nn.Linear(2, 2), {}",
        by_hand=True,
    ),
    releases=Releases(before=(1, 2)),
)

_GIVE_NOTHING = {"append", "extend", "insert", "update", "add", "clear", "__setitem__", "print", "setattr"}
_GIVE_AN_ITEM = {"setdefault", "get", "pop"}


@rule.on_method("register_forward_pre_hook")
def registered(node: ast.Call, facts: Facts) -> Report | None:
    hook = syntax.argument(node, 0, "hook")
    if hook is None or not facts.mentions_torch:
        return None
    targets = [ref.target if isinstance(ref, Bound) else ref for ref in facts[hook].refs]
    functions = [target.node for target in targets if isinstance(target, Function)]
    results = [result for function in functions for result in _results(function) if not _is_none(result, facts)]
    if any(_is_something(result, facts) for result in results):
        return manual(hook, "what this hook returns was ignored, and now replaces the input", "return None")
    if results:
        return note(hook, "if this hook returns anything, that now replaces the input", "it must return None")
    return None


def _results(node: ast.AST) -> list[ast.expr]:
    """Without those of the functions inside it."""
    if isinstance(node, ast.Lambda):
        return [node.body]
    if isinstance(node, ast.Return):
        return [node.value] if node.value else []
    parts = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.FunctionDef | ast.expr))
    return [result for part in parts for result in _results(part)]


def _is_none(result: ast.expr, facts: Facts) -> bool:
    if isinstance(result, ast.Call) and syntax.last_name(result.func) in _GIVE_NOTHING:
        return not facts[result].is_tensor
    return syntax.is_constant(result, None) or facts[result].sort is Sort.NONE


def _is_something(result: ast.expr, facts: Facts) -> bool:
    is_unknown_call = isinstance(result, ast.Call) and facts[result].is_unknown
    return not is_unknown_call or syntax.method_name(result) in _GIVE_AN_ITEM
