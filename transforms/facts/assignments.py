"""Which assignments reach which reads of a variable. Unlike those of `flow`, these answers are sure, or else empty."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax


def sole_definition(name: ast.Name, facts: Facts) -> ast.expr | None:
    """What this variable was last assigned, if that is one and the same expression on every path to this place."""
    statement, scope = facts.statement(name), facts.scope(name)
    if facts.scope(statement) is not scope or any(map(_is_comprehension, facts.ancestors(name))):
        return None
    writes = [mention for mention in facts.mentions[name.id] if not syntax.is_read(mention)]
    writing = {outer for mention in writes for outer in facts.ancestors(mention)}
    while True:
        for earlier in reversed(flow.statements_before(statement, facts)):
            if earlier in writing:
                return _assigned_value(earlier, name.id)
        outer = facts.parents[statement]
        if outer is scope or not isinstance(outer, ast.stmt):
            return None
        if outer in writing and not isinstance(outer, ast.If | ast.With):
            return None  # A loop may bring a later value round.
        statement = outer


def all_reads(assignment: ast.Assign, facts: Facts) -> list[ast.Name]:
    """The reads of the local variable that it sets. There are none unless it is sure that these are all."""
    variable, scope = syntax.variable_name(assignment.targets[0]), facts.scope(assignment)
    if _assigned_value(assignment, variable) is None or scope is facts.tree:
        return []
    mentions = [mention for mention in facts.mentions[variable] if scope in facts.ancestors(mention)]
    if syntax.contains(scope, ast.Global, ast.Nonlocal) or any(facts.scope(each) is not scope for each in mentions):
        return []
    found: list[ast.Name] = []
    for statement in flow.statements_after(assignment, facts):
        inside = [mention for mention in mentions if statement in facts.ancestors(mention)]
        found += filter(syntax.is_read, inside)
        if _assigned_value(statement, variable):
            return found
        if not all(map(syntax.is_read, inside)) or syntax.contains(statement, ast.Break, ast.Continue):
            return []
    return found if len(found) + 1 == len(mentions) else []


def all_assigned(name: ast.Name, facts: Facts) -> list[ast.expr]:
    """All that this local variable is ever assigned. Nothing, if it is also bound in some other way."""
    scope = facts.scope(name)
    if scope is facts.tree or any(parameter.arg == name.id for parameter in syntax.find(ast.arg, scope)):
        return []
    writes = [each for each in facts.mentions[name.id] if not syntax.is_read(each) and scope in facts.ancestors(each)]
    values = [value for write in writes if (value := _assigned_value(facts.statement(write), name.id))]
    return values if len(values) == len(writes) else []


def _is_comprehension(node: ast.AST) -> bool:
    return isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp)


def _assigned_value(statement: ast.stmt, variable: str) -> ast.expr | None:
    match statement:
        case ast.Assign([ast.Name(target)], value) if target == variable:
            return value
    return None
