"""Code that did one thing to a Variable and another to a plain tensor, and what can still tell the two apart."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.dtypes import TYPE_NAME
from torch_migrate.transforms.domain.objects import Bound, Function
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import FLOATS, INTEGERS, Value
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.facts.type_tests import choice_of, type_test

HAS_HISTORY = 'getattr($0, "requires_grad", False)'
# Either kind may go through these, and come out with the same numbers.
_CHANGE_NOTHING = frozenset(
    "clone contiguous cpu cuda detach dim item ndimension nelement numel numpy pin_memory size to tolist".split()
)


class Distinction(NamedTuple):
    """Of a test whose two branches compute differently."""

    template: str = ""  # True of just the Variables that are seen to get there; or '' if no test is.
    evidence: str = ""


def distinction(test: ast.expr, facts: Facts) -> Distinction | None:
    """For a test for Variables, or `torch.is_tensor`. None if one branch will do for both kinds."""
    if not facts.era.legacy:
        return None
    if isinstance(test, ast.Call) and facts.callee(test) == "torch.is_tensor" and test.args:
        value, work = test.args[0], _work_behind_is_tensor(test, facts)
    elif (whole := type_test(test, facts)) and whole.is_for_variable(facts):
        choice = choice_of(test, facts, negated=whole.negated)
        if choice is None or all(seen.variable and seen.is_proved for seen in facts.variants(whole.value)):
            return None
        for_variables, for_others = choice.arms(facts)
        if unwraps_and_repeats(whole.value, choice.node, for_variables, facts):
            return None
        value, work = whole.value, _differing_work(whole.value, for_variables, for_others, facts)
    else:
        return None
    return _by_what_is_seen(value, work, facts) if work else None


def is_left_with_its_test(wrapper: ast.Call, facts: Facts) -> bool:
    """This `Variable(...)` is in a branch of a test that no edit can keep, and shows its reader what that was for."""
    statement = facts.statement(wrapper)
    around = [outer for outer in facts.ancestors(wrapper) if isinstance(outer, ast.If | ast.IfExp)]
    above = [other for other in flow.statements_before(statement, facts) if isinstance(other, ast.If)]
    for test in syntax.find(ast.expr, *(choice.test for choice in (*around, *above))):
        choice = choice_of(test, facts) if distinction(test, facts) == Distinction() else None
        if choice and any(wrapper in syntax.find(ast.Call, *arm) for arm in choice.arms(facts)):
            return True
    return False


def _work_behind_is_tensor(test: ast.Call, facts: Facts) -> set[str]:
    """As in `if torch.is_tensor(x): x = Variable(x / 255)`, where Variables are seen to get here too."""
    value, choice = test.args[0], choice_of(test, facts)
    if choice is None or not any(seen.variable for seen in facts.variants(value)):
        return set()
    for_plain, for_variables = choice.arms(facts)
    if not _wraps(value, list(syntax.find(ast.Call, *for_plain)), facts):
        return set()
    return _differing_work(value, for_variables, for_plain, facts)


def unwraps_and_repeats(value: ast.expr, choice: ast.AST, arm: list[ast.AST], facts: Facts) -> bool:
    """The branch for Variables brings `value.data` back to the same test, which every tensor now passes."""
    if isinstance(choice, ast.While):
        return any(_is_unwrapped(assignment.value, value, facts) for assignment in syntax.find(ast.Assign, *arm))
    for call in syntax.find(ast.Call, *arm):
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        given = (origin for argument in arguments for origin in flow.origins(argument, facts))
        if any(_is_unwrapped(each, value, facts) for each in given) and is_recursive(call, facts):
            return True
    return False


def _is_unwrapped(node: ast.expr, value: ast.expr, facts: Facts) -> bool:
    """`value.data`, or a tensor that its methods give."""
    if not facts[node].may_be_tensor:
        return False
    while isinstance(node, ast.Call) and syntax.method_name(node):
        node = syntax.receiver(node)
    return isinstance(node, ast.Attribute) and node.attr == "data" and syntax.same(node.value, value)


def is_recursive(call: ast.Call, facts: Facts) -> bool:
    """It calls the function that it stands in, directly or through others of this file."""
    waiting, seen = [call], set()
    while waiting:
        for ref in facts[waiting.pop().func].refs:
            target = ref.target if isinstance(ref, Bound) else ref
            if isinstance(target, Function) and target.node not in seen:
                seen.add(target.node)
                waiting += syntax.find(ast.Call, target.node)
    return facts.scope(call) in seen


def _differing_work(value: ast.expr, for_variables: list[ast.AST], for_others: list[ast.AST], facts: Facts) -> set[str]:
    """The operations that one kind of tensor went through and the other did not. Empty if only one kind got here."""
    nodes = list(_reached_by_tensors(for_others, value, facts))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    if any(isinstance(node, ast.Raise) for node in for_others):
        return set()
    if any(is_recursive(call, facts) for call in calls):
        return set()  # It is wrapped, and comes round again.
    if not _wraps(value, calls, facts) and not any(
        _is_plain(seen) and seen.is_tensor for seen in facts.variants(value)
    ):
        return set()
    return _work(nodes, value, facts) ^ _work(list(syntax.find(ast.AST, *for_variables)), value, facts)


def _wraps(value: ast.expr, calls: list[ast.Call], facts: Facts) -> bool:
    """One of them makes a Variable of it, so it was expected to be a plain tensor."""
    wrappers = (call for call in calls if facts.callee(call) == VARIABLE and _comes_from(call, value, facts))
    return any(not any(_constructs(inner, facts) for inner in syntax.find(ast.Call, call)) for call in wrappers)


def _constructs(call: ast.Call, facts: Facts) -> bool:
    """`torch.FloatTensor(x)`, which takes a tensor, but is there for lists and arrays."""
    return bool(TYPE_NAME.fullmatch(facts.callee(call)))


def _reached_by_tensors(arm: list[ast.AST], value: ast.expr, facts: Facts) -> Iterator[ast.AST]:
    """Every node, but those behind a further test for some other type."""
    waiting = list(arm)
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, ast.If | ast.IfExp) and _is_for_other_type(node.test, value, facts):
            waiting += node.orelse if isinstance(node, ast.If) else [node.orelse]
        else:
            waiting += ast.iter_child_nodes(node)


def _is_for_other_type(node: ast.expr, value: ast.expr, facts: Facts) -> bool:
    test = type_test(node, facts)
    if test is None or test.negated or not syntax.same(test.value, value):
        return False
    return not any(TYPE_NAME.fullmatch(facts.name(part)) for part in test.listed)


def _work(nodes: list[ast.AST], value: ast.expr, facts: Facts) -> set[str]:
    found = set()
    for node in nodes:
        if isinstance(node, ast.BinOp | ast.AugAssign) and _comes_from(node, value, facts):
            found.add(type(node.op).__name__)
        elif isinstance(node, ast.Call) and facts.callee(node) != VARIABLE and _comes_from(node, value, facts):
            found.add("" if _constructs(node, facts) else syntax.last_name(node.func))
    return found - _CHANGE_NOTHING - {""}


def _comes_from(node: ast.AST, value: ast.expr, facts: Facts) -> bool:
    """It is the value, or is computed from it as from a tensor."""
    match node:
        case ast.BinOp(left, _, right):
            is_text = facts[left].text is not None
            return not is_text and (_comes_from(left, value, facts) or _comes_from(right, value, facts))
        case ast.AugAssign(inner) | ast.Attribute(inner, "data") if _comes_from(inner, value, facts):
            return True
        case ast.Call(args=[first, *_]) if name := facts.callee(node):
            is_on_tensors = name == VARIABLE or _constructs(node, facts) or _is_operation(name.removeprefix("torch."))
            return is_on_tensors and _comes_from(first, value, facts)
        case ast.Call(ast.Attribute(owner, method)) if _is_operation(method):
            return _comes_from(owner, value, facts)
    return type(node) is type(value) and syntax.same(node, value)


def _is_operation(name: str) -> bool:
    return name in _CHANGE_NOTHING or name in operations.having(Trait.CASTS) or operations.is_modelled(name.rstrip("_"))


def _is_plain(value: Value) -> bool:
    return value.may_be_tensor and value.variable is False


def _by_what_is_seen(value: ast.expr, work: set[str], facts: Facts) -> Distinction:
    seen = [each for each in facts.variants(value) if each.may_be_tensor]
    plain, wrapped = [each for each in seen if _is_plain(each)], [each for each in seen if each.variable]
    if work <= operations.having(Trait.CASTS) and all(each.dtype is None or {each.dtype} == work for each in wrapped):
        return Distinction(HAS_HISTORY, "a Variable without history can be cast as plain tensors were")
    if not seen or len(plain) + len(wrapped) < len(seen):
        return Distinction()
    if all(each.history and not each.volatile for each in wrapped):
        return Distinction(HAS_HISTORY, "every Variable that is seen to get here has a history")
    if not syntax.is_repeatable(value):
        return Distinction()
    if all(each.dtype in FLOATS for each in wrapped) and all(each.dtype in INTEGERS for each in plain):
        template = "$0.is_floating_point()"
        if len(seen) < len(facts.variants(value)):
            template = "${torch.is_tensor}($0) and " + template
        return Distinction(
            template, "the Variables that are seen to get here hold floats, and the plain tensors integers"
        )
    return Distinction()
