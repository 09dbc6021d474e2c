"""Where a value goes within its function: the variable that it is assigned to, and what is done with it there."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.facts.words import words_of

TYPE_TESTS = ("builtins.isinstance", "builtins.issubclass")
# A write through a longer chain of variables is rare, and a chain may be a loop.
_MOST_VARIABLES = 2


def called_method(node: ast.AST, facts: Facts) -> ast.Call | None:
    """The call `node.something(...)`, if that is what is done with it."""
    attribute = facts.parents.get(node)
    if not isinstance(attribute, ast.Attribute):
        return None
    return call_of(attribute, facts)


def next_method(node: ast.AST, facts: Facts) -> str:
    """The name of the method that is called on it, or ''."""
    return syntax.method_name(called_method(node, facts))


def next_attribute(node: ast.AST, facts: Facts) -> str:
    """The name of the attribute that is taken from it, called or not, or ''."""
    return syntax.attribute_name(facts.parents[node])


def indexing_of(node: ast.AST, facts: Facts) -> ast.Subscript | None:
    """The `node[...]`, if it is indexed right here."""
    parent = facts.parents[node]
    return parent if isinstance(parent, ast.Subscript) and parent.value is node else None


def is_index(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    return isinstance(parent, ast.Subscript) and parent.slice is node


def as_statement(node: ast.AST, facts: Facts) -> ast.Expr | None:
    """The statement that is just this expression, whose value is then not used."""
    parent = facts.parents[node]
    return parent if isinstance(parent, ast.Expr) else None


def is_given_to_helper(node: ast.AST, name: str, facts: Facts) -> bool:
    """An earlier run has put this helper around it. A helper's name is varied where the file already uses it."""
    call = facts.parents[node]
    return isinstance(call, ast.Call) and syntax.variable_name(call.func).lower().startswith(name)


def call_of(node: ast.AST, facts: Facts) -> ast.Call | None:
    """The call `node(...)`, if it is called right here."""
    parent = facts.parents.get(node)
    return parent if isinstance(parent, ast.Call) and parent.func is node else None


def is_callee(node: ast.AST, facts: Facts) -> bool:
    return call_of(node, facts) is not None


def user(node: ast.AST, facts: Facts) -> ast.AST:
    """Its parent; or, for an item of a tuple, the tuple's. `isinstance` takes its classes either way."""
    parent = facts.parents[node]
    return facts.parents[parent] if isinstance(parent, ast.Tuple) else parent


def statements_before(statement: ast.stmt, facts: Facts) -> list[ast.stmt]:
    """In its own block."""
    block = facts.block(statement)
    return block[: block.index(statement)]


def statements_after(statement: ast.stmt, facts: Facts) -> list[ast.stmt]:
    """In its own block."""
    block = facts.block(statement)
    return block[block.index(statement) + 1 :]


def reads(target: ast.Name, facts: Facts) -> list[ast.Name]:
    """The places that may read what is assigned here: up to the next assignment beside it."""
    scope, assignment = facts.scope(target), facts.statement(target)
    found = []
    next_assignment: ast.stmt | None = None
    for mention in facts.mentions[target.id]:
        statement = facts.statement(mention)
        is_earlier = (statement.lineno, statement.col_offset) < (assignment.lineno, assignment.col_offset)
        if mention is target or is_earlier:
            continue
        if next_assignment is not None and statement is not next_assignment:
            break
        reads_old_value = statement is assignment and isinstance(assignment, ast.Assign | ast.AugAssign)
        if reads_old_value or facts.scope(mention) is not scope:
            continue
        if isinstance(mention.ctx, ast.Load) or isinstance(statement, ast.AugAssign):
            found.append(mention)
        elif facts.parents[statement] in (facts.parents[assignment], assignment):
            next_assignment = statement  # Its own right-hand side still reads this value.
    return found


def definitions(name: ast.Name, facts: Facts) -> list[ast.expr]:
    """What this variable was assigned, in its own scope, before this place."""
    scope = facts.scope(name)
    found = []
    for mention in facts.mentions[name.id]:
        assignment = facts.parents[mention]
        if not isinstance(assignment, ast.Assign) or mention not in assignment.targets:
            continue
        if facts.scope(mention) is scope and name in reads(mention, facts):
            found.append(assignment.value)
    return found


def origins(node: ast.expr, facts: Facts) -> list[ast.expr]:
    """The definitions of a variable; or, of any other expression, just itself."""
    return definitions(node, facts) if isinstance(node, ast.Name) else [node]


def bound_to(node: ast.AST, facts: Facts) -> ast.Name | None:
    """The variable that this expression is assigned to, alone or as part of a tuple."""
    parent = facts.parents.get(node)
    target: ast.expr | None = None
    if isinstance(parent, ast.Assign) and node is parent.value:
        target = parent.targets[0]
    elif isinstance(parent, ast.Tuple):
        match facts.parents[parent]:
            case ast.Assign([ast.Tuple(targets), *_], value) if value is parent and len(targets) == len(parent.elts):
                target = next(name for name, item in zip(targets, parent.elts, strict=True) if item is node)
    return target if isinstance(target, ast.Name) else None


def aliases(node: ast.AST, facts: Facts) -> list[ast.AST]:
    """The expression itself, and the reads of the variable that it is assigned to."""
    target = bound_to(node, facts)
    if target is None:
        return [node]
    return [node, *reads(target, facts)]


def consumers(node: ast.AST, facts: Facts) -> list[ast.AST]:
    """The parent of each of its `aliases`: the calls, attributes and operations that get its value."""
    return [facts.parents[use] for use in aliases(node, facts)]


def is_written(node: ast.AST, facts: Facts, variables: int = 0) -> bool:
    """The tensor is changed in place through this expression, a view of it, or a variable that it is assigned to."""
    parent = facts.parents.get(node)
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return not isinstance(node, ast.Name) or isinstance(parent, ast.AugAssign)
    if isinstance(parent, ast.Subscript) and node is parent.value:
        if isinstance(parent.ctx, ast.Store):
            return True
        return not facts[parent].is_number and is_written(parent, facts, variables)
    if call := called_method(node, facts):
        name = syntax.method_name(call)
        if syntax.is_in_place(name):
            return True
        return name in operations.having(Trait.SHARES_MEMORY) and is_written(call, facts, variables)
    if isinstance(parent, ast.keyword):
        return parent.arg in ("out", "tensor")
    if isinstance(parent, ast.Call) and parent.args and parent.args[0] is node:
        return _fills_first_argument(parent, facts)
    target = bound_to(node, facts)
    if target is None or variables >= _MOST_VARIABLES:
        return False
    return any(is_written(read, facts, variables + 1) for read in reads(target, facts))


def _fills_first_argument(call: ast.Call, facts: Facts) -> bool:
    if name := facts.callee(call):
        return ".init." in name or name.startswith("torch.distributed.")
    return any(word.startswith(("init", "reinit")) for word in words_of(ast.unparse(call.func)))


# Functions and classes as values


def is_written_out(node: ast.AST, facts: Facts) -> bool:
    """It names the outside thing itself, and is not a variable that holds it."""
    if isinstance(node, ast.Attribute):
        return bool(facts.name(node.value))
    return isinstance(node, ast.Name) and facts.is_imported(node)


def is_passed_as_value(node: ast.AST, facts: Facts) -> bool:
    """This mention of a function or class hands it on. It is not called here, imported, inspected or derived from."""
    if isinstance(node, ast.alias) or is_callee(node, facts):
        return False
    if isinstance(facts.parents[node], ast.Attribute | ast.Compare | ast.ClassDef):
        return False
    return facts.callee(user(node, facts)) not in TYPE_TESTS


def is_only_called(node: ast.AST, facts: Facts) -> bool:
    """This function is called here, or assigned to a variable that is called and used for nothing else."""
    through_variable = aliases(node, facts)[1:]
    return all(is_callee(use, facts) for use in through_variable or [node])


def is_imported_to_be_called(alias: ast.alias, facts: Facts) -> bool:
    """The file does nothing with this imported name but call it."""
    mentions = facts.mentions.get(alias.asname or alias.name, [])
    return all(is_callee(mention, facts) for mention in mentions)


def escapes(node: ast.AST, facts: Facts) -> bool:
    """It is passed as a value, and neither a `partial` of it nor a call of that value is there to be edited."""
    if not is_passed_as_value(node, facts) or not is_written_out(node, facts):
        return False
    if facts.callee(user(node, facts)) == "functools.partial":
        return False
    name = facts.name(node)
    calls = (call for call in facts.nodes if isinstance(call, ast.Call) and facts.callee(call) == name)
    return all(is_written_out(call.func, facts) for call in calls)
