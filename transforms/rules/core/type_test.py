"""Tests of a tensor's type give other answers now.

`type(x) == Variable` and `type(x) == torch.FloatTensor` are never true; `isinstance(x, Variable)` and
`torch.is_tensor(x)` are true of every tensor. Each is rewritten so that values take the branch that can handle them.
Where one branch was for plain tensors and another for Variables, they are told apart by `requires_grad`, or by their
dtype if that differs in every call that is seen. Where they were computed with differently and neither will do, the
test is left to you.
"""

import ast

from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.dtypes import TYPE_NAME
from torch_migrate.transforms.domain.objects import Function
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, flow, syntax, told_apart, variables
from torch_migrate.transforms.facts.type_tests import ASSERTIONS, TypeTest, asserted_type, choice_of, type_test
from torch_migrate.transforms.ruleset import templates
from torch_migrate.transforms.ruleset.edits import Code, Edit, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, assumed, fix, manual, safe

rule = Rule(
    "type-test",
    __doc__,
    example=Example(
        "is_leaf = type(h) == Variable",
        "is_leaf = isinstance(h, torch.Tensor)",
        setup="import torch\nfrom torch.autograd import Variable",
    ),
    errors=(
        r"iteration over a 0-d tensor",
        r"Can't call numpy\(\) on (Tensor|Variable) that requires grad",
        r"<class 'torch\.Tensor'> (!=|is not) <class 'torch\.",
        r"\.data\b.*\n[\s\S]*RecursionError",
    ),
)

ONE_TYPE = "the type of every tensor is `torch.Tensor` now, so this test has one answer"
TOLD_APART = "this told Variables from plain tensors"


@rule.on(ast.Compare, ast.Call)
def rewrite_test(node: ast.Compare | ast.Call, facts: Facts) -> Report | None:
    test = type_test(node, facts)
    if test is None:
        return None
    if report := _keep_apart(node, test, facts):
        return report
    types = test.listed
    if isinstance(node, ast.Call) or not any(_is_no_longer_a_type(facts.name(part)) for part in types):
        return None
    renames = [Replace(part, "${torch.Tensor}") for part in types if facts.name(part) == VARIABLE]
    return safe(node, ONE_TYPE, _as_isinstance(node, test), *renames)


@rule.on_method(*ASSERTIONS)
def assertion(node: ast.Call, facts: Facts) -> Report | None:
    test = asserted_type(node, facts)
    if test is None or test.types is None or not _is_no_longer_a_type(facts.name(test.types)):
        return None
    kind = Code("${torch.Tensor}") if test.is_for_variable(facts) else test.types
    rename = Rename(syntax.method_of(node), "assertNotIsInstance" if test.negated else "assertIsInstance")
    return safe(node, ONE_TYPE, rename, Replace(node.args[0], "$0", test.value), Replace(node.args[1], "$0", kind))


@rule.only_for(Releases(before=(1, 1)))
@rule.on(ast.Compare)
def plain_tuple(node: ast.Compare, facts: Facts) -> Report | None:
    test = type_test(node, facts)
    if test is None or list(map(facts.name, test.listed)) != ["builtins.tuple"]:
        return None
    if not any(map(_may_be_values_and_indices, facts.variants(test.value))):
        return None
    return safe(
        node, "`max`, `sort` and the like gave plain tuples, and now give named ones", _as_isinstance(node, test)
    )


def _may_be_values_and_indices(value: Value) -> bool:
    match value.items:
        case [values, indices]:
            return values.is_tensor and indices.is_tensor and indices.dtype == "long"
    return False


def _keep_apart(node: ast.expr, test: TypeTest, facts: Facts) -> Report | None:
    """For a test whose branch for Variables is not for plain tensors too."""
    choice = choice_of(node, facts, negated=test.negated)
    if choice is None or not test.is_for_variable(facts):
        return None
    for_variables, for_others = choice.arms(facts)
    by_history = Replace(node, test.in_same_sense(told_apart.HAS_HISTORY), test.value)
    if told_apart.unwraps_and_repeats(test.value, choice.node, for_variables, facts):
        return assumed(node, TOLD_APART, "it tests its `.data` again, which would now go on for ever", by_history)
    if not facts.era.legacy:
        return None
    if found := told_apart.distinction(node, facts):
        return _by_distinction(node, found, test.in_same_sense("$0"), test.value)
    if _prepares_plain_tensors(for_others, test, facts):
        evidence = "the other branch does more than wrap, so every tensor without history should still take it"
        return assumed(node, TOLD_APART, evidence, by_history)
    return None


def _by_distinction(
    node: ast.expr, found: told_apart.Distinction, template: str, value: ast.expr, *holes: ast.expr
) -> Report:
    """In the template, `$0` is true of the values that were Variables."""
    if not found.template:
        help = "they are one class now, so let the caller say which branch it wants"
        return manual(node, f"{TOLD_APART}, and treated them differently", help)
    return assumed(node, TOLD_APART, found.evidence, Replace(node, template, Code(found.template, value), *holes))


def _is_no_longer_a_type(name: str) -> bool:
    """No tensor's `type` is this today."""
    return name == VARIABLE or (name != "torch.Tensor" and bool(TYPE_NAME.fullmatch(name)))


def _as_isinstance(node: ast.Compare, test: TypeTest) -> Edit:
    if isinstance(test.types, ast.List | ast.Set):  # `isinstance` takes only a tuple.
        types = templates.tuple_of(len(test.types.elts), first=1)
        return Replace(node, test.in_same_sense(f"isinstance($0, {types})"), test.value, *test.types.elts)
    assert test.types
    return Replace(node, test.in_same_sense("isinstance($0, $1)"), test.value, test.types)


def _prepares_plain_tensors(branch: list[ast.AST], test: TypeTest, facts: Facts) -> bool:
    """The branch for non-Variables wraps the value, and also moves, converts or flags it."""
    calls = list(syntax.find(ast.Call, *branch))
    names = syntax.names_in(test.value)
    wrappers = [call for call in calls if facts.callee(call) == VARIABLE and names & syntax.names_in(call)]
    if not wrappers or _is_only_for_arrays(calls, facts):
        return False
    moves = any(syntax.method_name(call) == "cuda" for call in calls)
    return moves or any(_sets_flag(wrapper) or _converts(wrapper, facts) for wrapper in wrappers)


def _is_only_for_arrays(calls: list[ast.Call], facts: Facts) -> bool:
    """The branch takes its value for an array, with no further test."""
    if any(facts.callee(call) == "torch.is_tensor" or type_test(call, facts) for call in calls):
        return False
    return any(facts.callee(call) == "torch.from_numpy" for call in calls)


def _sets_flag(wrapper: ast.Call) -> bool:
    flag = variables.requires_grad(wrapper)
    return flag is not None and not syntax.is_constant(flag, False)


def _converts(wrapper: ast.Call, facts: Facts) -> bool:
    """What it wraps goes through a function of the project."""
    called = (ref for call in syntax.find(ast.Call, wrapper) for ref in facts[call.func].refs)
    return any(isinstance(ref, Function) for ref in called)


@rule.on_name(VARIABLE)
def rename_type(node: ast.AST, facts: Facts) -> Report | None:
    test = variables.type_test(node, facts)
    if test is None:
        return None
    if isinstance(test, ast.Compare):
        if type_test(test, facts):
            return None  # It is rewritten as a whole.
        return manual(test, "no tensor's type is `Variable` now", "test the value with `isinstance(x, torch.Tensor)`")
    if (whole := type_test(test, facts)) and _keep_apart(test, whole, facts):
        return None
    doubt = None
    if facts.era.legacy and test.args and any(map(_is_plain_tensor, facts.variants(test.args[0]))):
        doubt = "plain tensors reach this test too, and the branch for Variables can handle them"
    return fix(node, "`Variable` is merged into `Tensor`", doubt, Replace(node, "${torch.Tensor}"))


def _is_plain_tensor(value: Value) -> bool:
    return value.is_tensor and value.variable is False


@rule.on_call("torch.is_tensor")
def plain_tensor_test(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.era.legacy or len(node.args) != 1:
        return None
    value = node.args[0]
    if found := told_apart.distinction(node, facts):
        return _by_distinction(node, found, "$1 and not $0", value, node)
    if not syntax.is_repeatable(value) or not _variables_go_elsewhere(node, value, facts):
        return None
    evidence = "Variables have a branch of their own, and only those with history need it"
    edit = Replace(node, "$0 and not $1.requires_grad", node, value)
    return assumed(node, "`torch.is_tensor` was false for a Variable", evidence, edit)


def _variables_go_elsewhere(test: ast.Call, value: ast.expr, facts: Facts) -> bool:
    """What it sends past goes on to a test for Variables, or has its `.data` taken."""
    choice = choice_of(test, facts)
    if choice is None:
        return False
    elsewhere = choice.on_failure
    if isinstance(choice.node, ast.If) and not choice.negated:
        if any(facts.callee(call) == VARIABLE for call in syntax.find(ast.Call, *choice.node.body)):
            return False  # Plain tensors are wrapped here, so all that follows is for both kinds.
        elsewhere += flow.statements_after(choice.node, facts)
    return any(_treats_as_variable(node, value, facts) for node in syntax.find(ast.expr, *elsewhere))


def _treats_as_variable(node: ast.expr, value: ast.expr, facts: Facts) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "data" and syntax.same(node.value, value)
    test = type_test(node, facts)
    if test is None or test.negated:
        return False
    return syntax.same(test.value, value) and test.is_for_variable(facts)


@rule.on_call("builtins.type")
def type_as_value(node: ast.Call, facts: Facts) -> Report | None:
    """`type(x.data)` was `torch.cuda.FloatTensor` or the like, and was used to convert, construct and describe."""
    if len(node.args) != 1 or not facts.era.legacy:
        return None
    value, user = node.args[0], facts.parents[node]
    owner = variables.data_owner(value, facts)
    if owner is None and not _is_plain_tensor(facts[value]):
        return None
    tensor = owner or value
    message = "the type of every tensor is `torch.Tensor` now, whatever its dtype and device"
    if flow.is_callee(node, facts):
        return safe(node, message, Replace(node, "$0.new", tensor))
    if facts.callee(user) == "builtins.str":
        return safe(node, message, Replace(user, "$0.type()", tensor))
    if syntax.method_name(user) == "type":
        return safe(node, message, Replace(node, "$0.type()", tensor))
    return None
