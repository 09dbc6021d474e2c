"""Tests of a tensor's type give other answers now.

`type(x) == Variable` and `type(x) == torch.FloatTensor` are never true; `isinstance(x, Variable)` and
`torch.is_tensor(x)` are true of every tensor. Each is rewritten so that values take the branch that can handle them.
Where one branch was for plain tensors and another for Variables, what still tells them apart is `requires_grad`.
"""

import ast

from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.dtypes import TYPE_NAME
from torch_migrate.transforms.domain.objects import Function
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.rules.autograd.variable import is_type_test
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, fix, manual, safe

rule = Rule(
    "type-test",
    __doc__,
    example=("if type(h) == Variable:", "if isinstance(h, torch.Tensor):"),
    errors=(r"iteration over a 0-d tensor", r"Can't call numpy\(\) on (Tensor|Variable) that requires grad"),
)


def _tested(node: ast.AST, facts: Facts) -> tuple[ast.expr, ast.expr, bool] | None:
    """The value, the type or types, and whether the test is negated."""
    if isinstance(node, ast.Call) and facts.callee(node) == "builtins.isinstance" and len(node.args) == 2:
        return node.args[0], node.args[1], False
    if (
        not isinstance(node, ast.Compare)
        or len(node.ops) > 1
        or isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    ):
        return None
    negated = isinstance(node.ops[0], ast.NotEq | ast.IsNot | ast.NotIn)
    for side, other in ((node.left, node.comparators[0]), (node.comparators[0], node.left)):
        if isinstance(side, ast.Call) and facts.callee(side) == "builtins.type" and len(side.args) == 1:
            return side.args[0], other, negated
        if isinstance(side, ast.Attribute) and side.attr == "__class__":
            return side.value, other, negated
    return None


def _names(types: ast.expr, facts: Facts) -> list[str]:
    return [facts.name(part) for part in getattr(types, "elts", [types])]


@rule.on(ast.Compare)
@rule.on_call("builtins.isinstance")
def rewrite_test(node: ast.Compare | ast.Call, facts: Facts) -> Report | None:
    if not (found := _tested(node, facts)):
        return None
    value, types, negated = found
    names = _names(types, facts)
    if names == [VARIABLE] and facts.era.legacy and _prepares_plain_tensors(node, value, negated, facts):
        test = "not " * negated + 'getattr($0, "requires_grad", False)'
        evidence = "the other branch does more than wrap, so every tensor without history should still take it"
        return assumed(node, "this told Variables from plain tensors", evidence, Replace(node, test, value))
    if isinstance(node, ast.Call) or not any(
        name == VARIABLE or (TYPE_NAME.fullmatch(name) and name != "torch.Tensor") for name in names
    ):
        return None
    if isinstance(types, ast.List | ast.Set):
        parts = ", ".join(f"${at + 1}" for at in range(len(types.elts)))
        edit = Replace(
            node, "not " * negated + f"isinstance($0, ({parts}{',' * (len(types.elts) == 1)}))", value, *types.elts
        )
    else:
        edit = Replace(node, "not " * negated + "isinstance($0, $1)", value, types)
    renames = [
        Replace(part, "${torch.Tensor}") for part in getattr(types, "elts", [types]) if facts.name(part) == VARIABLE
    ]
    return safe(node, "the type of every tensor is `torch.Tensor` now, so this test has one answer", edit, *renames)


def _prepares_plain_tensors(test: ast.expr, value: ast.expr, negated: bool, facts: Facts) -> bool:
    """The branch for non-Variables wraps the value, and also moves, converts or flags it."""
    choice = facts.parents[test]
    if isinstance(choice, ast.UnaryOp):
        choice, negated = facts.parents[choice], not negated
    if not isinstance(choice, ast.If | ast.IfExp):
        return False
    arm = choice.body if negated else choice.orelse
    statements: list[ast.AST] = list(arm) if isinstance(arm, list) else [arm]
    if not statements and isinstance(choice, ast.If) and isinstance(choice.body[-1], ast.Return):
        block = facts.block(choice)
        statements = list(block[block.index(choice) + 1 :])
    calls = [inner for part in statements for inner in ast.walk(part) if isinstance(inner, ast.Call)]
    wraps = [
        call for call in calls if facts.callee(call) == VARIABLE and syntax.names_in(value) & syntax.names_in(call)
    ]
    flagged = any(
        not syntax.is_constant(syntax.argument(call, 1, "requires_grad") or ast.Constant(False), False)
        for call in wraps
    )
    converts = any(
        isinstance(ref, Function)
        for wrap in wraps
        for call in ast.walk(wrap)
        if isinstance(call, ast.Call)
        for ref in facts[call.func].refs
    )
    moves = any(syntax.method_name(call) == "cuda" for call in calls)
    only_arrays = any(facts.callee(call) == "torch.from_numpy" for call in calls) and not any(
        facts.callee(call) == "torch.is_tensor" or _tested(call, facts) for call in calls
    )
    return bool(wraps) and (flagged or converts or moves) and not only_arrays


@rule.on_name(VARIABLE)
def rename_type(node: ast.AST, facts: Facts) -> Report | None:
    if isinstance(node, ast.alias) or not is_type_test(node, facts):
        return None
    parent = facts.parents[node]
    test = facts.parents[parent] if isinstance(parent, ast.Tuple | ast.List | ast.Set) else parent
    if isinstance(test, ast.Compare) and not _tested(test, facts):
        return manual(test, "no tensor's type is `Variable` now", "test the value with `isinstance(x, torch.Tensor)`")
    if isinstance(test, ast.Compare):
        return None  # It is rewritten as a whole.
    tested = facts.variants(test.args[0]) if isinstance(test, ast.Call) and test.args else []
    is_plain = facts.era.legacy and any(value.is_tensor and value.variable is False for value in tested)
    doubt = "plain tensors reach this test too, and the branch for Variables can handle them" if is_plain else None
    return fix(node, "`Variable` is merged into `Tensor`", doubt, Replace(node, "${torch.Tensor}"))


@rule.on_call("torch.is_tensor")
def plain_tensor_test(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.era.legacy or len(node.args) != 1 or not syntax.is_repeatable(value := node.args[0]):
        return None
    if not _variables_go_elsewhere(node, value, facts):
        return None
    evidence = "Variables have a branch of their own, and only those with history need it"
    edit = Replace(node, "$0 and not $1.requires_grad", node, value)
    return assumed(node, "`torch.is_tensor` was false for a Variable", evidence, edit)


def _variables_go_elsewhere(test: ast.Call, value: ast.expr, facts: Facts) -> bool:
    """What it sends past goes on to a test for Variables, or has its `.data` taken."""
    choice, negated = facts.parents[test], False
    if isinstance(choice, ast.UnaryOp):
        choice, negated = facts.parents[choice], True
    if not isinstance(choice, ast.If | ast.IfExp) or (
        isinstance(choice, ast.If) and not negated and _wraps(choice, facts)
    ):
        return False
    arm = choice.body if negated else choice.orelse
    others: list[ast.AST] = list(arm) if isinstance(arm, list) else [arm]
    if isinstance(choice, ast.If) and not negated:
        block = facts.block(choice)
        others += block[block.index(choice) + 1 :]
    for inner in (inner for part in others for inner in ast.walk(part)):
        found = _tested(inner, facts)
        if found and syntax.same(found[0], value) and _names(found[1], facts) == [VARIABLE] and not found[2]:
            return True
        if isinstance(inner, ast.Attribute) and inner.attr == "data" and syntax.same(inner.value, value):
            return True
    return False


def _wraps(choice: ast.If, facts: Facts) -> bool:
    return any(facts.callee(inner) == VARIABLE for statement in choice.body for inner in ast.walk(statement))


@rule.on_call("builtins.type")
def type_as_value(node: ast.Call, facts: Facts) -> Report | None:
    """`type(x.data)` was `torch.cuda.FloatTensor` or the like, and was used to convert, construct and describe."""
    if len(node.args) != 1 or not facts.era.legacy:
        return None
    value, user = node.args[0], facts.parents[node]
    is_data = isinstance(value, ast.Attribute) and value.attr == "data" and facts[value.value].may_be_tensor
    if not is_data and not (facts[value].is_tensor and facts[value].variable is False):
        return None
    tensor = value.value if isinstance(value, ast.Attribute) and is_data else value
    message = "the type of every tensor is `torch.Tensor` now, whatever its dtype and device"
    if isinstance(user, ast.Call) and user.func is node:
        return safe(node, message, Replace(node, "$0.new", tensor))
    if facts.callee(user) == "builtins.str":
        return safe(node, message, Replace(user, "$0.type()", tensor))
    return safe(node, message, Replace(node, "$0.type()", tensor)) if syntax.method_name(user) == "type" else None
