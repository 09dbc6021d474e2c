"""`.data` gave the plain tensor inside a Variable.

A read becomes `.detach()`, or is dropped where it makes no difference. Initialising a weight becomes `nn.init`, and a
hand-written update after `backward()` goes under `torch.no_grad()`. Other writes keep `.data`, which still hides them
from autograd exactly as it did; `no_grad` would not, and could make a later backward pass raise.
`x.data.resize_(...)` and the like no longer change `x` itself, so they lose their `.data`.
"""

import ast

from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import PARAMETER, Sort
from torch_migrate.transforms.facts import Facts, elements, flow, operations, syntax, told_apart, uses
from torch_migrate.transforms.ruleset import templates
from torch_migrate.transforms.ruleset.edits import Code, Enclose, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, manual, note, safe

rule = Rule(
    "data-attribute",
    __doc__,
    example=Example(
        "scores = output.data.cpu().numpy()",
        "scores = output.detach().cpu().numpy()",
        setup="import torch\noutput = torch.nn.Linear(3, 2)(x)",
    ),
)

# Until then, `x.data.resize_(...)` changed `x` itself.
DATA_DETACHED_SINCE = (1, 1)
_FIND_EXTREMES = ("max", "min", "topk", "sort")  # Each gives values and their positions.
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_INITIALISERS = {"uniform_": "uniform_", "normal_": "normal_", "fill_": "constant_", "zero_": "zeros_"}


@rule.on_attribute("data")
def rewrite(node: ast.Attribute, facts: Facts) -> Report | None:
    owner = facts[node.value]
    is_used_as_tensor = owner.is_unknown and facts[node].is_tensor
    if not owner.is_tensor and not is_used_as_tensor:
        return None
    call = flow.called_method(node, facts)
    if call and syntax.method_name(call) in operations.having(Trait.RESHAPES_IN_PLACE):
        return _reshaping(node, call, facts)
    if not facts.era.legacy:
        return None
    if flow.is_written(node, facts) or not syntax.is_read(node):
        return _initialising(node, facts) or _updating(node, facts) or _row_kept(node, facts)
    return _reading(node, facts)


def _reading(node: ast.Attribute, facts: Facts) -> Report | None:
    owner = facts[node.value]
    if _is_indexed_for_a_number(node, facts):
        return None
    if owner.tags & PARAMETER and _is_stored_or_returned(node, facts) and not _is_only_a_pattern(node, facts):
        return None  # Whoever gets it may write through it.
    has_no_history = owner.history is False and (owner.is_proved or _never_has_history(node.value, facts))
    if _history_is_ignored(node, facts) or (has_no_history and not _is_unwrapped_on_purpose(node, facts)):
        edit = Replace(node, "$0", node.value)
    else:
        edit = Replace(node, "$0.detach()", node.value)
    doubt = None if owner.is_tensor else "a tensor's method is called on it"
    return fix(node, "`.data` is a view without history", doubt, edit)


def _never_has_history(tensor: ast.expr, facts: Facts) -> bool:
    """It is a gradient, a mask or the positions of extremes, whatever tensor it was made from."""
    if syntax.attribute_name(tensor) == "grad":
        return not facts.words.in_group("create_graph")
    if isinstance(tensor, ast.Compare) or _gives_positions(tensor):
        return True
    if not isinstance(tensor, ast.Call):
        return False
    if syntax.method_name(tensor) in operations.having(Trait.KEEPS_VALUES) | {"squeeze"}:
        return _never_has_history(syntax.receiver(tensor), facts)
    return syntax.method_name(tensor) in _COMPARISONS


def _gives_positions(node: ast.AST | None) -> bool:
    """`x.max(1)[1]` or `torch.topk(x, 5)[1]`."""
    if not isinstance(node, ast.Subscript) or not syntax.is_constant(node.slice, 1):
        return False
    return syntax.method_name(node.value) in _FIND_EXTREMES


def _is_unwrapped_on_purpose(node: ast.Attribute, facts: Facts) -> bool:
    """It is wrapped again, is what ends a recursion, or is all that `x = x.data` does."""
    user = facts.parents[node]
    if isinstance(user, ast.Assign):
        return syntax.same(user.targets[0], node.value)
    return isinstance(user, ast.Call) and (facts.callee(user) == VARIABLE or told_apart.is_recursive(user, facts))


def _is_indexed_for_a_number(node: ast.AST, facts: Facts) -> bool:
    """`x.data[0]` and `x.data.numpy()[0]` are rewritten, or reported, as a whole by the rule `data-index`."""
    while (call := flow.called_method(node, facts)) and syntax.method_name(call) in ("cpu", "numpy", "tolist"):
        node = call
    indexing = flow.indexing_of(node, facts)
    return indexing is not None and elements.first(indexing, facts) is not None


def _is_stored_or_returned(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    if isinstance(parent, ast.Call):
        return not facts.callee(parent)
    return isinstance(parent, ast.Return | ast.Tuple | ast.List | ast.ListComp)


def _history_is_ignored(node: ast.AST, facts: Facts) -> bool:
    """What is done with it next gives a size, a list, a number or positions, or asks where and of what dtype it is."""
    call = flow.called_method(node, facts)
    if _is_tested_for_tensor_type(node, facts) or _is_only_a_pattern(node, facts):
        return True
    if _only_positions_are_taken(call or facts.parents[node], facts):
        return True
    is_cast = call is not None and syntax.method_name(call) == "type" and bool(call.args)
    if flow.next_attribute(node, facts) in operations.having(Trait.IGNORES_HISTORY) and not is_cast:
        return True
    result = call or flow.indexing_of(node, facts)
    if result is None:
        return False
    if facts[result].sort is Sort.BOXED:  # It is a number if that other rule gives it an `.item()`.
        return facts.options.enables("python-number") and uses.needs_a_number(uses.uses(result, facts))
    if call and not facts[call].is_tensor:
        return False
    return _history_is_ignored(result, facts)


def _is_only_a_pattern(node: ast.AST, facts: Facts) -> bool:
    """Another tensor takes its shape or its dtype."""
    return syntax.method_name(facts.parents[node]) in ("type_as", "expand_as", "view_as", "resize_as_")


def _is_tested_for_tensor_type(node: ast.AST, facts: Facts) -> bool:
    test = facts.parents[node]
    if not isinstance(test, ast.Call) or facts.callee(test) != "builtins.isinstance":
        return False
    return all(facts.name(tested).startswith("torch.cuda.") for tested in syntax.parts(test.args[-1]))


def _only_positions_are_taken(call: ast.AST, facts: Facts) -> bool:
    """`x.max(1)[1]`, or `_, positions = torch.max(x, 1)`."""
    if not isinstance(call, ast.Call) or syntax.method_name(call) not in _FIND_EXTREMES:
        return False
    match facts[call].items, facts.parents[call]:
        case (_, _), ast.Assign([ast.Tuple([ast.Name("_"), _])]):
            return not any(map(syntax.is_read, facts.mentions["_"]))
        case (_, _), user:
            return _gives_positions(user)
    return False


def _reshaping(node: ast.Attribute, call: ast.Call, facts: Facts) -> Report | None:
    is_result_used = not isinstance(facts.parents[call], ast.Expr | ast.Attribute)
    if facts.era.release >= DATA_DETACHED_SINCE and is_result_used:
        return None
    message = f"`.data.{syntax.method_name(call)}` no longer changes the tensor itself"
    history = facts[node.value].history
    if not history:
        doubt = None if history is False else "the tensor does not require a gradient"
        return fix(node, message, doubt, Replace(node, "$0", node.value))
    statement = facts.statement(node)
    if isinstance(statement, ast.Expr) and syntax.is_repeatable(node.value):
        return safe(node, message, Replace(statement, "$0.data = $1", node.value, statement.value))
    if isinstance(statement, ast.Assign) and syntax.same(statement.targets[0], node):
        return None  # It is assigned back already.
    return manual(node, message, "assign the result to `.data`")


def _initialising(node: ast.Attribute, facts: Facts) -> Report | None:
    """A whole statement that fills a parameter, where no graph can be waiting on its old value."""
    call = flow.called_method(node, facts)
    name = _INITIALISERS.get(syntax.method_name(call))
    if call is None or name is None or not facts[node.value].tags & PARAMETER:
        return None
    if not flow.as_statement(call, facts) or not syntax.is_by_position(call):
        return None
    if name == "uniform_" and len(call.args) == 1:
        return None
    if facts.effects.runs_backward(facts.scope(node)) or facts.function_name(node) == "forward":
        return None
    initialiser = templates.call(f"torch.nn.init.{name}", node.value, *call.args)
    return safe(node, "this initialises a parameter", templates.replace(call, initialiser))


def _updating(node: ast.Attribute, facts: Facts) -> Report | None:
    """`for p in model.parameters(): p.data.add_(...)`, after the backward pass that frees the graph."""
    parameter, statement = node.value, facts.statement(node)
    if not isinstance(parameter, ast.Name) or not facts[parameter].tags & PARAMETER:
        return None
    loop = facts.parents[statement]
    if not isinstance(loop, ast.For) or loop.body != [statement] or not syntax.same(loop.target, parameter):
        return None
    if not isinstance(statement, ast.Expr | ast.AugAssign) or not _follows_last_backward(loop, facts):
        return None
    edits = Replace(node, "$0", parameter), Enclose(loop, loop, Code("with ${torch.no_grad}():"))
    return safe(node, "this updates a parameter by hand", *edits)


def _follows_last_backward(loop: ast.For, facts: Facts) -> bool:
    training = facts.effects.training(facts.scope(loop))
    if training.isdisjoint(flow.statements_before(loop, facts)):
        return False
    may_keep_graph = facts.words.in_file("retain_graph", "retain_variables", "retain_grad")
    return training.isdisjoint(flow.statements_after(loop, facts)) and not may_keep_graph


def _row_kept(node: ast.Attribute, facts: Facts) -> Report | None:
    """It looks like the `.data[0]` that fails today, so say why it stays."""
    row = flow.indexing_of(node, facts)
    if row and syntax.is_read(row) and syntax.is_constant(row.slice, 0):
        return note(row, "this is a row that is changed in place, so it keeps its `.data`, which still works")
    return None
