"""Tests of a value's type, and the branches that they choose between."""

import ast
from typing import NamedTuple

from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.objects import Function
from torch_migrate.transforms.facts import Facts, flow, syntax

ASSERTIONS = ("assertEqual", "assertEquals", "assertIs", "assertNotEqual", "assertIsNot")


class TypeTest(NamedTuple):
    """`isinstance(value, types)`, or a comparison of the value's type with `types`."""

    value: ast.expr
    types: ast.expr | None  # One, or several. None for a call of the project's own test for Variables.
    negated: bool = False

    @property
    def listed(self) -> list[ast.expr]:
        return syntax.parts(self.types) if self.types else []

    def is_for_variable(self, facts: Facts) -> bool:
        """And for nothing else. A Parameter was a Variable too."""
        return self.types is None or set(map(facts.name, self.listed)) - {"torch.nn.Parameter"} == {VARIABLE}

    def in_same_sense(self, template: str) -> str:
        if self.negated:
            return f"not {template}"
        return template


class Choice(NamedTuple):
    """The `if` that a test decides. `negated` says that its body is for the values that fail the test."""

    node: ast.If | ast.IfExp | ast.While
    negated: bool

    @property
    def on_failure(self) -> list[ast.AST]:
        return _as_list(self.node.body if self.negated else self.node.orelse)

    @property
    def on_success(self) -> list[ast.AST]:
        return _as_list(self.node.orelse if self.negated else self.node.body)

    def arms(self, facts: Facts) -> tuple[list[ast.AST], list[ast.AST]]:
        """The code for just the values that pass, and for just those that fail. An early return makes the rest one."""
        passing, failing = self.on_success, self.on_failure
        if not isinstance(self.node, ast.If) or _leaves(passing) == _leaves(failing):
            return passing, failing
        rest = flow.statements_after(self.node, facts)
        return (passing, [*failing, *rest]) if _leaves(passing) else ([*passing, *rest], failing)


def _as_list(arm: list[ast.stmt] | ast.expr) -> list[ast.AST]:
    return list(arm) if isinstance(arm, list) else [arm]


def _leaves(arm: list[ast.AST]) -> bool:
    return bool(arm) and isinstance(arm[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


def type_test(node: ast.AST, facts: Facts) -> TypeTest | None:
    if isinstance(node, ast.Call) and facts.callee(node) == "builtins.isinstance" and len(node.args) == 2:
        return TypeTest(node.args[0], node.args[1])
    if isinstance(node, ast.Call) and len(node.args) == 1 and _is_own_test_for_variable(node.func, facts):
        return TypeTest(node.args[0], None)
    if not isinstance(node, ast.Compare) or len(node.ops) > 1:
        return None
    if isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return None
    negated = isinstance(node.ops[0], ast.NotEq | ast.IsNot | ast.NotIn)
    for side, other in ((node.left, node.comparators[0]), (node.comparators[0], node.left)):
        if isinstance(side, ast.Call) and facts.callee(side) == "builtins.type" and len(side.args) == 1:
            return TypeTest(side.args[0], other, negated)
        if isinstance(side, ast.Attribute) and side.attr == "__class__":
            return TypeTest(side.value, other, negated)
    return None


def _is_own_test_for_variable(callee: ast.expr, facts: Facts) -> bool:
    """`def is_var(x): return isinstance(x, Variable)`, which may stand in another file."""
    match facts[callee].refs:
        case [
            Function(node=ast.FunctionDef(body=[ast.Return(result)] | [ast.Expr(ast.Constant()), ast.Return(result)]))
        ]:
            match result:
                case ast.Call(ast.Name("isinstance"), [ast.Name(), kind]):
                    return syntax.last_name(kind) == "Variable"
    return False


def choice_of(test: ast.expr, facts: Facts, negated: bool = False) -> Choice | None:
    """Through `not`, and through an `and` or `or` whose other operands ask about something else."""
    user = facts.parents[test]
    if isinstance(user, ast.UnaryOp):
        return choice_of(user, facts, not negated)
    if isinstance(user, ast.BoolOp):
        others = (name for other in user.values if other is not test for name in syntax.names_in(other))
        return choice_of(user, facts, negated) if syntax.names_in(test).isdisjoint(others) else None
    if isinstance(user, ast.If | ast.IfExp | ast.While) and test is user.test:
        return Choice(user, negated)
    return None


def asserted_type(call: ast.AST, facts: Facts) -> TypeTest | None:
    """`self.assertEqual(type(x), kind)` and its like."""
    method = syntax.method_name(call)
    if not isinstance(call, ast.Call) or method not in ASSERTIONS or len(call.args) < 2:
        return None
    for asked, kind in (call.args[:2], call.args[1::-1]):
        if isinstance(asked, ast.Call) and facts.callee(asked) == "builtins.type" and len(asked.args) == 1:
            return TypeTest(asked.args[0], kind, negated="Not" in method)
    return None
