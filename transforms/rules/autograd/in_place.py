"""Some writes in place that torch allowed now raise.

ReLU's backward pass needs its output now, so `out += x` after it becomes `out = out + x`, and dropout after it loses
its `inplace`. The pieces of `chunk` and `split`, and the rows of a loop, cannot be written while they have a gradient.
A view of a parameter is detached before it is written, a slice is cloned before it is copied over its own memory, and
`detach_()` of a view becomes an assignment. A write into expanded memory is reported.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import PARAMETER, PIECE, RECTIFIED
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Edit, Helper, Insert, Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import (
    LEGACY_ONLY,
    Example,
    Releases,
    Report,
    Rule,
    assumed,
    manual,
    safe,
)

rule = Rule(
    "in-place",
    __doc__,
    example=Example(
        "out = F.relu(self.conv(x))\nout += x",
        "out = F.relu(self.conv(x))\nout = out + x",
        setup="import torch.nn.functional as F",
    ),
    errors=(
        r"modified by an inplace operation: .*which is output 0 of Relu",
        r"This view is the output of a function that returns multiple views",
        r"a view of a leaf Variable that requires grad is being used in an in-place operation",
        r"some elements of the input tensor and the written-to tensor refer to a single memory location",
        r"Can't detach views in-place",
    ),
    errors_by_hand=(r"more than one element of the written-to tensor refers to a single memory location",),
    releases=Releases(before=(1, 10)),
)

AFTER_RELU = "ReLU's backward pass now needs the output that this overwrites"
OF_PIECE = "a piece of `chunk`, `split` or `unbind` can no longer be written while it has a gradient"
_OPERATORS: dict[type[ast.operator], str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_WITH_PLAIN_FORM = "add_ sub_ mul_ div_ pow_ clamp_ masked_fill_ addcmul_ sigmoid_ tanh_ exp_ log_".split()
ROWS = Helper(
    "_rows",
    '''
def $name(tensor):
    """Its rows, as views that may be written."""
    return (tensor[at] for at in range(len(tensor)))
''',
)
_DROPOUTS = ("Dropout", "Dropout2d", "Dropout3d")
_VIEWS = ("view", "reshape", "view_as", "t", "narrow", "select", "squeeze", "unsqueeze", "transpose")


def _protection(tensor: ast.expr, facts: Facts) -> str | None:
    """Why it may no longer be written, if so."""
    value = facts[tensor]
    if not value.is_tensor or value.history is False or value.volatile or not value.tags & (RECTIFIED | PIECE):
        return None
    if facts.effects.is_graphless(tensor):
        return None
    if value.tags & RECTIFIED:
        return AFTER_RELU
    return OF_PIECE if value.history or facts.function_name(tensor) == "forward" else None


def _out_of_place(statement: ast.stmt, tensor: ast.expr, edit: Edit, facts: Facts) -> Report | None:
    """`edit` binds the tensor's name to a new one, which nothing else that refers to it will see."""
    message = _protection(tensor, facts)
    if message is None:
        return None
    sources = flow.definitions(tensor, facts) if isinstance(tensor, ast.Name) else []
    if message is AFTER_RELU and sources and all(isinstance(source, ast.Call) for source in sources):
        return safe(statement, message, edit)
    if not isinstance(tensor, ast.Name) or (message is OF_PIECE and _whole_is_read_later(tensor, facts)):
        return manual(statement, message, "write to a `.clone()`, or take the piece by slicing")
    return assumed(statement, message, "only this variable is meant to change", edit)


def _whole_is_read_later(piece: ast.Name, facts: Facts) -> bool:
    """A tensor that it is assigned from is read further down in the function."""
    scope = facts.scope(piece)
    targets = [name for name in facts.mentions[piece.id] if not syntax.is_read(name) and facts.scope(name) is scope]
    sources = [statement.value for statement in map(facts.statement, targets) if isinstance(statement, ast.Assign)]
    wholes = {name.id for name in syntax.find(ast.Name, *sources) if facts[name].is_tensor} - {piece.id}
    reads = (read for whole in wholes for read in facts.mentions[whole] if syntax.is_read(read))
    return any(read.lineno > piece.lineno and facts.scope(read) is scope for read in reads)


@rule.on(ast.AugAssign)
def operator(node: ast.AugAssign, facts: Facts) -> Report | None:
    if type(node.op) not in _OPERATORS:
        return None
    edit = Replace(node, f"$0 = $0 {_OPERATORS[type(node.op)]} $1", node.target, node.value)
    return _out_of_place(node, node.target, edit, facts)


@rule.on_method(*_WITH_PLAIN_FORM)
def method(node: ast.Call, facts: Facts) -> Report | None:
    tensor, rename = syntax.receiver(node), Rename(syntax.method_of(node), syntax.method_name(node).removesuffix("_"))
    message = _protection(tensor, facts)
    if message is None:
        return None
    if isinstance(tensor, ast.Call):
        return safe(node, message, rename)
    statement = facts.statement(node)
    if isinstance(statement, ast.Assign) and statement.value is node and syntax.same(statement.targets[0], tensor):
        return _out_of_place(statement, tensor, rename, facts)
    if not flow.as_statement(node, facts):
        return manual(node, message, "write to a `.clone()`")
    report = _out_of_place(statement, tensor, Replace(statement, "$0 = $1", tensor, node), facts)
    return replace(report, edits=(*report.edits, rename)) if report and report.edits else report


@rule.on(ast.Assign)
def item(node: ast.Assign, facts: Facts) -> Report | None:
    match node.targets:
        case [ast.Subscript(ast.Name() as tensor)] if not _was_cloned(node, tensor, facts):
            return _out_of_place(node, tensor, Insert(node, Code("$0 = $0.clone()", tensor)), facts)
    return None


def _was_cloned(write: ast.stmt, tensor: ast.Name, facts: Facts) -> bool:
    """The statement before it writes to the same tensor, and so has had the edit."""
    match flow.statements_before(write, facts):
        case [*_, ast.Assign([ast.Subscript(ast.Name(name))])]:
            return name == tensor.id
    return False


@rule.on_call(*(f"torch.nn.{name}" for name in _DROPOUTS), *(F + name.lower() for name in _DROPOUTS))
def dropout(node: ast.Call, facts: Facts) -> Report | None:
    is_function = facts.callee(node).startswith(F)
    flag = syntax.argument(node, 3 if is_function else 1, "inplace")
    if flag is None or not syntax.is_constant(flag, True):
        return None
    if is_function:
        is_affected = bool(node.args) and _protection(node.args[0], facts) and not flow.as_statement(node, facts)
    else:
        is_affected = any(value.tags & RECTIFIED for value in facts.inputs(node)) or _follows_relu(node, facts)
    return safe(node, AFTER_RELU, Arguments(node, drop=[flag])) if is_affected else None


def _follows_relu(layer: ast.Call, facts: Facts) -> bool:
    """In a list of layers."""
    listing = facts.parents[layer]
    layers = listing.args if isinstance(listing, ast.Call) else getattr(listing, "elts", [])
    return layer in layers[1:] and facts.callee(layers[layers.index(layer) - 1]) == "torch.nn.ReLU"


@rule.only_for(Releases(since=(0, 4), before=(1, 8)))
@rule.on_method(*_VIEWS)
def view_of_parameter(node: ast.Call, facts: Facts) -> Report | None:
    owner = syntax.receiver(node)
    is_named_so = facts[owner].is_unknown and syntax.attribute_name(owner) in ("weight", "bias")
    if not (facts[owner].tags & PARAMETER or is_named_so) or not flow.is_written(node, facts):
        return None
    if facts.effects.is_graphless(node):
        return None
    message = "a view of a parameter can no longer be written while gradients are recorded"
    is_in_loop = any(isinstance(outer, ast.For | ast.While) for outer in facts.ancestors(node))
    if facts.function_name(node) == "forward" or (is_in_loop and facts.effects.runs_backward(facts.scope(node))):
        return manual(node, message, "write to a `.clone()`, or under `torch.no_grad()`")
    return assumed(node, message, "the write initialises the parameter", append(owner, ".detach()"))


@rule.only_for(Releases(before=(1, 3)))
@rule.on(ast.Assign)
def overlapping(node: ast.Assign, facts: Facts) -> Report | None:
    """Only slices of the first dimension are contiguous, and only of those does torch see that they overlap."""
    match node.targets:
        case [ast.Subscript(tensor, ast.Slice(start, _, None))] if facts[tensor].is_tensor:
            sources = flow.origins(node.value, facts)
            if not sources or not all(_is_slice_of(tensor, source) for source in sources):
                return None
            message = "a slice can no longer be copied over its own memory"
            if start is None or syntax.is_constant(start, 0):
                return safe(node, message, append(node.value, ".clone()"))
            return manual(node, message, "add `.clone()`; a shift to the right then moves each value, where it smeared")
    return None


def _is_slice_of(tensor: ast.expr, node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice) and syntax.same(node.value, tensor)


@rule.only_for(Releases(before=(1, 1)))
@rule.on_method("expand", "expand_as")
def expanded(node: ast.Call, facts: Facts) -> Report | None:
    for use in flow.aliases(node, facts):
        user = facts.parents[use]
        is_target = isinstance(user, ast.AugAssign) and user.target is use
        is_written = is_target or flow.next_method(use, facts) in _WITH_PLAIN_FORM
        if is_written and (not isinstance(use, ast.Name) or flow.definitions(use, facts) == [node]):
            message = "this writes into expanded memory, once for each copy, which now raises"
            return manual(use, message, "call `.clone()` on the expanded tensor, if each copy should change once")
    return None


@rule.only_for(LEGACY_ONLY)
@rule.on_method("detach_")
def detached_view(node: ast.Call, facts: Facts) -> Report | None:
    tensor, statement = syntax.receiver(node), flow.as_statement(node, facts)
    if statement is None or not isinstance(tensor, ast.Name):
        return None
    if not any(_is_view(source, facts) for source in flow.definitions(tensor, facts)):
        return None
    return safe(node, "a view can no longer be detached in place", Replace(statement, "$0 = $0.detach()", tensor))


def _is_view(node: ast.expr, facts: Facts) -> bool:
    if isinstance(node, ast.Subscript):
        return facts[node.value].is_tensor
    return syntax.method_name(node) in operations.having(Trait.SHARES_MEMORY)


@rule.only_for(Releases(before=(1, 7)))
@rule.on(ast.For)
def rows(node: ast.For, facts: Facts) -> Iterator[Report]:
    for source, target in _taken_from(node.iter, node.target, facts):
        if not facts[source].is_tensor or not isinstance(target, ast.Name) or facts.effects.is_graphless(node):
            continue
        uses = (use for use in syntax.find(ast.Name, *node.body) if use.id == target.id)
        if any(_is_written_with_gradient(use, facts) for use in uses):
            message = "a loop takes its rows by `unbind` now, and they cannot be written with a gradient"
            yield safe(source, message, Replace(source, "$1($0)", source, ROWS))


def _taken_from(source: ast.expr, target: ast.expr, facts: Facts) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each thing that a loop goes through, with the part of its target that gets the items."""
    if not isinstance(source, ast.Call) or not isinstance(target, ast.Tuple):
        yield source, target
    elif facts.callee(source) == "builtins.zip":
        for inner, part in zip(source.args, target.elts, strict=False):
            yield from _taken_from(inner, part, facts)
    elif facts.callee(source) == "builtins.enumerate" and source.args:
        yield from _taken_from(source.args[0], target.elts[-1], facts)


def _is_written_with_gradient(row: ast.Name, facts: Facts) -> bool:
    user, call = facts.parents[row], flow.called_method(row, facts)
    if isinstance(user, ast.AugAssign) and user.target is row:
        operands = [row, user.value]
    elif call and syntax.is_in_place(syntax.method_name(call)):
        operands = [row, *call.args]
    else:
        return False
    if facts[row].variable is False or not facts[row].is_tensor:
        return False
    return any(facts[operand].may_be_tensor and facts[operand].history is not False for operand in operands)
