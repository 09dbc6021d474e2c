"""What a function of the project does with an argument. It may stand in another file, so only its syntax is read."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Bound, Function
from torch_migrate.transforms.facts import Facts, flow, syntax

_ITERATE = frozenset({"len", "list", "tuple", "set", "sorted", "enumerate", "zip"})


def is_taken_apart(argument: ast.AST, call: ast.Call, facts: Facts) -> bool:
    """The callee indexes it, loops over it or takes an attribute of it, and never asks what it is."""
    for ref in facts[call.func].refs:
        function, hidden = (ref.target, len(ref.args)) if isinstance(ref, Bound) else (ref, 0)
        if not isinstance(function, Function):
            continue
        name = _parameter_for(argument, call, function, hidden)
        if name is None:
            continue
        users = [user for user in ast.walk(function.node) if name in map(syntax.variable_name, _operands(user))]
        if any(map(_takes_apart, users)) and not any(map(_asks_what_it_is, users)):
            return True
    return False


def calls_of_argument(argument: ast.AST, facts: Facts) -> list[ast.Call]:
    """Where a function of this file calls what it is given here. There are none if it does anything else with it."""
    call = facts.parents[argument]
    if isinstance(call, ast.keyword):
        call = facts.parents[call]
    if not isinstance(call, ast.Call) or syntax.has_stars(call) or not facts[call.func].is_proved:
        return []
    match facts[call.func].refs:
        case [Function() as function] if function.node in facts.parents:
            name = _parameter_for(argument, call, function, hidden=0)
        case _:
            return []
    mentions = [each for each in facts.mentions.get(name or "", ()) if function.node in facts.ancestors(each)]
    calls = [found for mention in mentions if (found := flow.call_of(mention, facts))]
    return calls if len(calls) == len(mentions) else []


def _parameter_for(argument: ast.AST, call: ast.Call, function: Function, hidden: int) -> str | None:
    names = [parameter.arg for parameter in function.node.args.posonlyargs + function.node.args.args][hidden:]
    given = {keyword.value: keyword.arg for keyword in call.keywords} | dict(zip(call.args, names, strict=False))
    return next((name for value, name in given.items() if value is argument), None)


def _operands(user: ast.AST) -> list[ast.expr]:
    if isinstance(user, ast.Attribute | ast.Subscript):
        return [user.value]
    if isinstance(user, ast.For | ast.comprehension):
        return [user.iter]
    return user.args if isinstance(user, ast.Call) else []


def _takes_apart(user: ast.AST) -> bool:
    return not isinstance(user, ast.Call) or syntax.variable_name(user.func) in _ITERATE


def _asks_what_it_is(user: ast.AST) -> bool:
    return isinstance(user, ast.Call) and syntax.last_name(user.func) in ("isinstance", "is_tensor", "type", "hasattr")
