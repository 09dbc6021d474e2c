"""A scalar Variable had shape `(1,)`; now it has no dimensions.

Losses, reductions and single elements could be concatenated, summed over, measured, given a gradient of shape `(1,)`
and used as a batch of one. Each such use gets the dimension back or does without it.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import MAYBE_TENSOR, POSSIBLE, REDUCED, SQUEEZED, Sort, Value
from torch_migrate.transforms.facts import Facts, flow, losses, operations, syntax, tensors
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, safe, unless_proved

rule = Rule(
    "one-element",
    __doc__,
    example=Example(
        "loss = torch.cat(losses).mean()",
        "loss = torch.stack(losses).mean()",
        setup="import torch\nlosses = [torch.nn.MSELoss()(output, target) for output in outputs]",
    ),
    errors=(
        r"zero-dimensional tensor \(at position \d+\) cannot be concatenated",
        r"len\(\) of a 0-d tensor",
        r"output with shape \[\] doesn't match the broadcast shape",
        r"Mismatch in shape: grad_output\[0\]",
        r"invalid gradient at index 0 - expected shape \[\]",
        r"[Dd]imension specified as -?\d but tensor has no dimensions",
        r"sum\(.*\n.*iteration over a 0-d tensor",
    ),
)

MESSAGE = "this had shape (1,), and now has no dimensions"
_SIGNS: dict[type[ast.AST], str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_GRADIENTS_AT = {"torch.autograd.backward": 1, "torch.autograd.grad": 2}
_READ_SHAPES = ("builtins.tuple", "builtins.list", "builtins.print", "builtins.str")
_REDUCING_METHODS = operations.having(Trait.REDUCES) | {"max", "min"}
_REDUCING_FUNCTIONS = {
    "math.fsum",
    *(f"{package}.{name}" for package in ("torch", "numpy", "scipy") for name in operations.having(Trait.REDUCES)),
}


def _report(node: ast.AST, scalar: Value, *edits: Edit) -> Report:
    return fix(node, MESSAGE, unless_proved(scalar, "it is a scalar"), *edits)


def _at_least_vector(node: ast.expr) -> Report:
    edit = Replace(node, "${torch.atleast_1d}($0)", node)
    return safe(node, "with one element, this now has no dimensions", edit)


def _restore(node: ast.expr, facts: Facts) -> Report | None:
    """Give the dimension back to something that is, or may be, a scalar."""
    value = facts[node]
    if value.is_scalar and value.evidence > POSSIBLE:
        return _report(node, value, append(node, ".view(1)"))
    variants = facts.variants(node)
    is_scalar_in_some_call = any(each.is_scalar for each in variants) and all(each.may_be_tensor for each in variants)
    if is_scalar_in_some_call or tensors.may_be_squeezed_to_scalar(value):
        return _at_least_vector(node)
    return None


@rule.on_call("torch.cat")
def concatenate(node: ast.Call, facts: Facts) -> Iterator[Report]:
    parts = syntax.argument(node, 0, "seq", "tensors")
    if parts is None:
        return
    part = facts.element(parts)
    if part.is_scalar and not part.is_proved and not facts.era.legacy:
        return  # Later code never could join scalars, so what is only inferred is mistaken.
    if part.is_scalar and part.evidence > POSSIBLE:
        yield _report(node, part, _to_stack(node.func))
    elif isinstance(parts, ast.List | ast.Tuple):
        for item in parts.elts:
            if facts[item].is_scalar and (report := _restore(item, facts)):
                yield report
            elif facts.era.legacy and facts[item].may_be(SQUEEZED) and not facts[item].tags & REDUCED:
                yield _at_least_vector(item)
    elif part.is_scalar or (facts.era.legacy and (part.may_be(SQUEEZED) or facts[parts].may_be(SQUEEZED))):
        edit = Replace(parts, "[${torch.atleast_1d}(part) for part in $0]", parts)
        yield safe(parts, "some of these may now have no dimensions", edit)


def _to_stack(cat: ast.expr) -> Edit:
    if isinstance(cat, ast.Attribute):
        return Rename(cat, "stack")
    return Replace(cat, "${torch.stack}")


def _shape_is_ignored(node: ast.AST, facts: Facts) -> bool:
    """It is reshaped at once, or reduced as a whole."""
    if call := flow.called_method(node, facts):
        name = syntax.method_name(call)
        if name in ("view", "reshape", "squeeze"):
            return True
        return name in _REDUCING_METHODS and not syntax.argument_count(call)
    user = facts.parents[node]
    return isinstance(user, ast.Call) and facts.callee(user) in _REDUCING_FUNCTIONS and syntax.argument_count(user) == 1


@rule.on_call("torch.stack")
def stack(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.era.legacy or not node.args:
        return None
    part = facts.element(node.args[0])
    if not part.is_scalar or part.variable is not True:
        return None
    dim = syntax.argument(node, 1, "dim")
    if dim and facts[dim].integer in (1, -1):
        return _report(node, part, Arguments(node, drop=[dim]), append(node, ".view(1, -1)"))
    if _shape_is_ignored(node, facts):
        return None
    return _report(node, part, append(node, ".view(-1, 1)"))


@rule.on_call("builtins.sum")
def sum_of_scalar(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) == 1 and facts[node.args[0]].is_scalar:
        return _report(node, facts[node.args[0]], Replace(node, "$0", node.args[0]))
    return None


@rule.on_call("builtins.len", "builtins.list")
def measured(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) == 1 and (facts.era.legacy or facts[node.args[0]].is_scalar):
        return _restore(node.args[0], facts)
    return None


@rule.on(ast.For, ast.comprehension)
def iterated(node: ast.For | ast.comprehension, facts: Facts) -> Report | None:
    if facts.era.legacy:
        return _restore(node.iter, facts)
    return None


@rule.on(ast.Starred)
def unpacked(node: ast.Starred, facts: Facts) -> Report | None:
    """`model(*indices)` gave the model a batch of one for each element."""
    value = facts[node.value]
    if not facts.era.legacy or not isinstance(facts.parents[node], ast.Call):
        return None
    if value.variable is not True or not _is_one_tensor(node.value, facts):
        return None
    message = "the elements of a vector had shape (1,), and now have no dimensions"
    if value.rank == 1:
        return fix(node, message, unless_proved(value, "it is a vector"), append(node.value, ".unsqueeze(1)"))
    if value.rank is None:
        return safe(node, message, Replace(node.value, "${builtins.map}(${torch.atleast_1d}, $0)", node.value))
    return None


def _is_one_tensor(node: ast.expr, facts: Facts) -> bool:
    """A function that wraps a tensor, or each of a list, seems to give either once it has many callers."""
    if facts[node].sort is Sort.MIXED and isinstance(node, ast.Call) and len(node.args) == 1:
        node = node.args[0]
    return facts[node].is_tensor and facts[node].evidence > POSSIBLE


@rule.on_attribute(*operations.having(Trait.NEEDS_A_DIMENSION))
def method(node: ast.Attribute, facts: Facts) -> Report | None:
    if not facts.era.legacy:
        return None
    call = facts.parents[node]
    if node.attr == "tolist" and facts[node.value].is_scalar and isinstance(facts.parents[call], ast.Subscript):
        return None  # The rule `data-index` rewrites `loss.tolist()[0]` as a whole.
    if node.attr == "size" and not (isinstance(call, ast.Call) and call.args):
        return None  # Only the size of one dimension raises.
    if (
        node.attr in ("size", "transpose")
        and isinstance(call, ast.Call)
        and any((facts[dim].integer or 0) > 0 for dim in call.args)
    ):
        return None  # A vector has no such dimension either.
    return _restore(node.value, facts)


@rule.on_attribute("size", "shape", "dim", "ndimension")
def described(node: ast.Attribute, facts: Facts) -> Report | None:
    """Its whole shape or its rank is looked at, and is not just handed to something that makes a tensor."""
    description = node if node.attr == "shape" else flow.call_of(node, facts)
    if not facts.era.legacy or not facts[node.value].is_scalar or description is None:
        return None
    if isinstance(description, ast.Call) and description.args:
        return None
    user = facts.parents[description]
    if node.attr in ("dim", "ndimension"):
        is_looked_at = isinstance(user, ast.Compare) and syntax.is_constant(user.comparators[0], 1)
    else:
        is_looked_at = isinstance(user, ast.Subscript) or facts.callee(user) in _READ_SHAPES or _is_compared(user)
    if not is_looked_at:
        return None
    if isinstance(user, ast.Compare):  # Code that tests a shape allows for others, which `view` would refuse.
        return _at_least_vector(node.value)
    return _restore(node.value, facts)


def _is_compared(user: ast.AST) -> bool:
    """With a shape that is written out. Another scalar's has changed in the same way."""
    if not isinstance(user, ast.Compare):
        return False
    return any(syntax.contains(side, ast.Tuple, ast.List) for side in (user.left, *user.comparators))


@rule.on_method("squeeze")
@rule.on_call("torch.squeeze")
def squeeze_column(node: ast.Call, facts: Facts) -> Report | None:
    operands = operations.operands(node, facts)
    if facts.era.legacy and len(operands) == 1 and not node.keywords and facts[operands[0]].is_column:
        return safe(node, "with one row, this would now give a scalar", Arguments(node, add=["1"]))
    return None


@rule.on(ast.Subscript)
def indexing(node: ast.Subscript, facts: Facts) -> Report | None:
    if not facts.era.legacy or not facts[node.value].is_tensor:
        return None
    indexed, index = facts[node.value], facts[node.slice]
    if index.is_tensor and not tensors.can_mask(index):
        picks_one_element = index.is_scalar and indexed.rank == 1
        if picks_one_element or index.variable is None:
            return None
        return _restore(node.slice, facts)
    if not syntax.is_constant(node.slice, 0):
        return None
    if not syntax.is_read(node):
        return _restore(node.value, facts)
    if syntax.attribute_name(node.value) == "data":
        return None  # That is for the rule `data-index`.
    if indexed.tags & (REDUCED | SQUEEZED) and indexed.rank in (None, 1):
        return _at_least_vector(node.value)
    return None


@rule.on(ast.AugAssign)
def accumulate(node: ast.AugAssign, facts: Facts) -> Report | None:
    """A scalar cannot take on the other side's shape in place."""
    sign, total, other = _SIGNS.get(type(node.op)), facts[node.target], facts[node.value]
    if sign is None or not total.is_scalar or not isinstance(node.target, ast.Name):
        return None
    if not other.is_tensor or not other.rank:
        return None
    return _report(node, total, Replace(node, f"$0 = $0 {sign} $1", node.target, node.value))


@rule.on(ast.Call)
def batch_of_one(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.era.legacy or not node.args:
        return None
    if losses.is_one_of(node, facts, losses.CLASSIFYING):
        target = syntax.argument(node, 1, "target")
        if target is None or facts[node.args[0]].rank == 1:
            return None
        return _restore(target, facts)
    if facts.made(node.func) and facts.is_a(node.func, "torch.nn.Embedding", "torch.nn.Linear"):
        return _restore(node.args[0], facts)
    return None


@rule.on_call(*_GRADIENTS_AT)
@rule.on_method("backward")
def gradients_of_scalars(node: ast.Call, facts: Facts) -> Iterator[Report]:
    outputs, gradients = _outputs_and_gradients(node, facts)
    if outputs is None or gradients is None:
        return
    for output, gradient in zip(syntax.parts(outputs), syntax.parts(gradients), strict=False):
        if report := _fit_gradient(output, gradient, facts):
            yield report


def _outputs_and_gradients(call: ast.Call, facts: Facts) -> tuple[ast.expr | None, ast.expr | None]:
    position = _GRADIENTS_AT.get(facts.callee(call))
    if position is None:
        return syntax.receiver(call), syntax.argument(call, 0, "gradient")
    outputs = syntax.argument(call, 0, "variables", "tensors", "outputs")
    return outputs, syntax.argument(call, position, "grad_variables", "grad_tensors", "grad_outputs")


def _fit_gradient(output: ast.expr, gradient: ast.expr, facts: Facts) -> Report | None:
    value, given = facts[output], facts[gradient]
    if not given.may_be(MAYBE_TENSOR) or given.is_scalar:
        return None
    if (given.is_tensor and given.tags & SQUEEZED) or syntax.method_name(gradient) == "view_as":
        return None  # An earlier run has fitted it.
    has_one_element = given.shape == (1,)
    if value.is_scalar:
        is_made_from_output = bool(syntax.names_in(output) & syntax.names_in(gradient))  # As in `ones_like(output)`.
        if has_one_element or (facts.era.legacy and not is_made_from_output):
            return _report(gradient, value, append(gradient, ".squeeze()"))
    elif value.rank is None and has_one_element and facts.era.legacy and syntax.is_repeatable(output):
        edit = append(gradient, ".view_as($1)", output)
        return safe(gradient, "a scalar's gradient must have no dimensions now", edit)
    return None
