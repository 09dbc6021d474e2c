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
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.rules.scalars.data_index import first_element
from torch_migrate.transforms.rules.scalars.python_number import gets_item
from torch_migrate.transforms.ruleset.edits import Code, Enclose, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual, note, safe

rule = Rule(
    "data-attribute", __doc__, example=("scores = output.data.cpu().numpy()", "scores = output.detach().cpu().numpy()")
)

_INITIALISERS = {"uniform_": "uniform_", "normal_": "normal_", "fill_": "constant_", "zero_": "zeros_"}


@rule.on_attribute("data")
def rewrite(node: ast.Attribute, facts: Facts) -> Report | None:
    owner = facts[node.value]
    if not owner.is_tensor and not (owner.is_unknown and facts[node].is_tensor):
        return None
    call = flow.called_method(node, facts)
    if call and syntax.method_name(call) in operations.having(Trait.RESHAPES_IN_PLACE):
        return _reshaping(node, call, facts)
    if not facts.era.legacy:
        return None
    if flow.is_written(node, facts) or not isinstance(node.ctx, ast.Load):
        return _initialising(node, call, facts) or _updating(node, facts) or _row_kept(node, facts)
    parent = facts.parents[node]
    if _is_indexed_for_a_number(node, facts):
        return None
    if _is_stored_or_returned(node, facts) and owner.tags & PARAMETER:
        return None  # Whoever gets it may write through it.
    doubt = None if owner.is_tensor else "a tensor's method is called on it"
    needless = _history_is_ignored(node, facts) or (
        owner.sure and owner.history is False and facts.callee(parent) != VARIABLE
    )
    return fix(
        node, "`.data` is a view without history", doubt, Replace(node, "$0" if needless else "$0.detach()", node.value)
    )


def _row_kept(node: ast.Attribute, facts: Facts) -> Report | None:
    """It looks like the `.data[0]` that fails today, so say why it stays."""
    row = facts.parents[node]
    if isinstance(row, ast.Subscript) and isinstance(row.ctx, ast.Load) and syntax.is_constant(row.slice, 0):
        return note(row, "this is a row that is changed in place, so it keeps its `.data`, which still works")
    return None


def _is_indexed_for_a_number(node: ast.AST, facts: Facts) -> bool:
    """`x.data[0]` and `x.data.numpy()[0]` are rewritten, or reported, as a whole."""
    while (call := flow.called_method(node, facts)) and syntax.method_name(call) in ("cpu", "numpy", "tolist"):
        node = call
    parent = facts.parents[node]
    return isinstance(parent, ast.Subscript) and node is parent.value and first_element(parent, facts) is not None


def _is_stored_or_returned(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    return isinstance(parent, ast.Return | ast.Tuple | ast.List | ast.ListComp) or (
        isinstance(parent, ast.Call) and not facts.callee(parent)
    )


def _history_is_ignored(node: ast.AST, facts: Facts) -> bool:
    """What is done with it next gives a size, a list or a number."""
    while True:
        parent = facts.parents[node]
        call = flow.called_method(node, facts)
        if getattr(parent, "attr", "") in operations.having(Trait.IGNORES_HISTORY) and not (
            call and syntax.method_name(call) == "type" and call.args
        ):
            return True
        if call and (facts[call].is_tensor or facts[call].sort is Sort.BOXED):
            node = call
        elif isinstance(parent, ast.Subscript) and node is parent.value:
            node = parent
        else:
            return False
        if facts[node].sort is Sort.BOXED:
            return gets_item(node, facts)


def _reshaping(node: ast.Attribute, call: ast.Call, facts: Facts) -> Report | None:
    if facts.era.release >= (1, 1) and not isinstance(facts.parents[call], ast.Expr | ast.Attribute):
        return None
    message = f"`.data.{syntax.method_name(call)}` no longer changes the tensor itself"
    if not facts[node.value].history:
        doubt = None if facts[node.value].history is False else "the tensor does not require a gradient"
        return fix(node, message, doubt, Replace(node, "$0", node.value))
    statement = facts.statement(node)
    if isinstance(statement, ast.Expr) and syntax.is_repeatable(node.value):
        return safe(node, message, Replace(statement, "$0.data = $1", node.value, statement.value))
    return None if _is_assigned_back(node, statement) else manual(node, message, "assign the result to `.data`")


def _is_assigned_back(node: ast.Attribute, statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and syntax.same(statement.targets[0], node)


def _initialising(node: ast.Attribute, call: ast.Call | None, facts: Facts) -> Report | None:
    """A whole statement that fills a parameter, where no graph can be waiting on its old value."""
    name = _INITIALISERS.get(syntax.method_name(call))
    if not call or not name or not isinstance(facts.parents[call], ast.Expr) or not facts[node.value].tags & PARAMETER:
        return None
    scope = facts.scope(node)
    if call.keywords or syntax.has_stars(call) or facts.effects.runs_backward(scope):
        return None
    if name == "uniform_" and len(call.args) == 1 or getattr(scope, "name", "") == "forward":
        return None
    holes = [node.value, *call.args]
    template = f"${{torch.nn.init.{name}}}({', '.join(f'${at}' for at in range(len(holes)))})"
    return safe(node, "this initialises a parameter", Replace(call, template, *holes))


def _updating(node: ast.Attribute, facts: Facts) -> Report | None:
    """`for p in model.parameters(): p.data.add_(...)`, after the backward pass that frees the graph."""
    statement = facts.statement(node)
    loop = facts.parents[statement]
    if not isinstance(loop, ast.For) or loop.body != [statement] or not isinstance(statement, ast.Expr | ast.AugAssign):
        return None
    if (
        not facts[node.value].tags & PARAMETER
        or not syntax.same(loop.target, node.value)
        or not isinstance(node.value, ast.Name)
    ):
        return None
    block, scope = facts.block(loop), facts.scope(node)
    trains = facts.effects.training(scope)
    before, after = block[: block.index(loop)], block[block.index(loop) + 1 :]
    if not trains.intersection(before) or trains.intersection(after) or facts.words.in_file("retain_"):
        return None
    return safe(
        node,
        "this updates a parameter by hand",
        Replace(node, "$0", node.value),
        Enclose(loop, loop, Code("with ${torch.no_grad}():")),
    )
