"""A scalar Variable had shape `(1,)`; now it has no dimensions.

Losses, reductions and single elements could be concatenated, summed over, measured, given a gradient of shape `(1,)`
and used as a batch of one. Each such use gets the dimension back or does without it.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import REDUCED, SQUEEZED, Sort, Value
from torch_migrate.transforms.facts import Facts, flow, losses, operations, syntax
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import AMBIGUOUS_AFTERWARDS, Report, Rule, fix

rule = Rule(
    "one-element",
    __doc__,
    example=("loss = torch.cat(losses).mean()", "loss = torch.stack(losses).mean()"),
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


def _report(node: ast.AST, value: Value, *edits: Edit) -> Report:
    return fix(node, MESSAGE, None if value.sure else "as far as its origin is known, it is a scalar", *edits)


def _restore(node: ast.expr, facts: Facts) -> Report | None:
    """Give the dimension back to something that is, or may be, a scalar."""
    value = facts[node]
    if value.is_scalar:
        return _report(node, value, append(node, ".view(1)"))
    if value.is_tensor and value.tags & SQUEEZED and value.rank in (None, 1):
        return fix(
            node, "with one element, this now has no dimensions", None, Replace(node, "${torch.atleast_1d}($0)", node)
        )
    return None


@rule.on_call("torch.cat")
def concatenate(node: ast.Call, facts: Facts) -> Iterator[Report]:
    parts = syntax.argument(node, 0, "seq", "tensors")
    if parts is None:
        return
    part = facts.element(parts)
    if part.is_scalar:
        rename = (
            Rename(node.func, "stack") if isinstance(node.func, ast.Attribute) else Replace(node.func, "${torch.stack}")
        )
        yield _report(node, part, rename)
        if not _shape_is_ignored(node, facts):
            yield AMBIGUOUS_AFTERWARDS
    elif isinstance(parts, ast.List | ast.Tuple):
        yield from filter(None, (_restore(item, facts) for item in parts.elts if facts[item].is_scalar))
    elif part.is_tensor and part.tags & SQUEEZED and part.rank in (None, 1) and facts.era.legacy:
        edit = Replace(parts, "[${torch.atleast_1d}(part) for part in $0]", parts)
        yield fix(parts, "some of these may now have no dimensions", None, edit)


def _shape_is_ignored(node: ast.AST, facts: Facts) -> bool:
    call, parent = flow.called_method(node, facts), facts.parents[node]
    if call:
        name = syntax.method_name(call)
        return name in ("view", "reshape", "squeeze") or (
            name in operations.having(Trait.REDUCES) | {"max", "min"} and not call.args and not call.keywords
        )
    return (
        isinstance(parent, ast.Call)
        and facts.callee(parent)[6:] in operations.having(Trait.REDUCES)
        and len(parent.args) == 1
        and not parent.keywords
    )


@rule.on_call("torch.stack")
def stack(node: ast.Call, facts: Facts) -> Report | None:
    if (
        not facts.era.legacy
        or not node.args
        or not (part := facts.element(node.args[0])).is_scalar
        or part.variable is not True
    ):
        return None
    dim = syntax.argument(node, 1, "dim")
    if dim and facts[dim].integer in (1, -1):
        return _report(node, part, Arguments(node, drop=[dim]), append(node, ".view(1, -1)"))
    return None if _shape_is_ignored(node, facts) else _report(node, part, append(node, ".view(-1, 1)"))


@rule.on_call("builtins.sum")
def sum_of_scalar(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) == 1 and facts[node.args[0]].is_scalar:
        return _report(node, facts[node.args[0]], Replace(node, "$0", node.args[0]))
    return None


@rule.on_call("builtins.len", "builtins.list")
def measured(node: ast.Call, facts: Facts) -> Report | None:
    return (
        _restore(node.args[0], facts)
        if len(node.args) == 1 and (facts.era.legacy or facts[node.args[0]].is_scalar)
        else None
    )


@rule.on(ast.For, ast.comprehension)
def iterated(node: ast.For | ast.comprehension, facts: Facts) -> Report | None:
    return _restore(node.iter, facts) if facts.era.legacy else None


@rule.on_attribute(*operations.having(Trait.NEEDS_A_DIMENSION))
def method(node: ast.Attribute, facts: Facts) -> Report | None:
    user = facts.parents[facts.parents[node]]
    if not facts.era.legacy or (
        node.attr == "tolist" and isinstance(user, ast.Subscript) and facts[node.value].is_scalar
    ):
        return None
    call = facts.parents[node]
    if node.attr == "size" and not (isinstance(call, ast.Call) and call.args):
        return None
    return _restore(node.value, facts)


@rule.on_method("squeeze")
def squeeze_column(node: ast.Call, facts: Facts) -> Report | None:
    if facts.era.legacy and not node.args and not node.keywords and facts[syntax.receiver(node)].is_column:
        return fix(node, "with one row, this would now give a scalar", None, Arguments(node, add=["1"]))
    return None


@rule.on(ast.Subscript)
def indexing(node: ast.Subscript, facts: Facts) -> Report | None:
    indexed, index = facts[node.value], facts[node.slice]
    if not facts.era.legacy or not indexed.is_tensor:
        return None
    if index.is_tensor and index.dtype not in ("bool", "uint8") and not (index.is_scalar and indexed.rank == 1):
        return _restore(node.slice, facts) if index.variable is not None else None
    is_first = (
        syntax.is_constant(node.slice, 0)
        and isinstance(node.ctx, ast.Load)
        and getattr(node.value, "attr", "") != "data"
    )
    if is_first and indexed.tags & (REDUCED | SQUEEZED) and indexed.rank in (None, 1):
        edit = Replace(node.value, "${torch.atleast_1d}($0)", node.value)
        return fix(node.value, "with one element, this now has no dimensions", None, edit)
    return None


@rule.on(ast.AugAssign)
def accumulate(node: ast.AugAssign, facts: Facts) -> Report | None:
    sign, total = _SIGNS.get(type(node.op)), facts[node.target]
    if (
        sign
        and total.is_scalar
        and facts[node.value].is_tensor
        and facts[node.value].rank
        and isinstance(node.target, ast.Name)
    ):
        return _report(node, total, Replace(node, f"$0 = $0 {sign} $1", node.target, node.value))
    return None


@rule.on(ast.Call)
def batch_of_one(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.era.legacy or not node.args:
        return None
    if losses.is_one_of(node, facts, losses.CLASSIFYING) and (target := syntax.argument(node, 1, "target")):
        return _restore(target, facts) if facts[node.args[0]].rank != 1 else None
    return (
        _restore(node.args[0], facts)
        if facts.made(node.func) and facts.is_a(node.func, "torch.nn.Embedding", "torch.nn.Linear")
        else None
    )


@rule.on(ast.Call)
def gradient_of_scalar(node: ast.Call, facts: Facts) -> Iterator[Report]:
    name = facts.callee(node)
    if name in ("torch.autograd.backward", "torch.autograd.grad"):
        outputs = syntax.argument(node, 0, "variables", "tensors", "outputs")
        gradients = syntax.argument(node, 1 + name.endswith("grad"), "grad_variables", "grad_tensors", "grad_outputs")
    elif syntax.method_name(node) == "backward":
        outputs, gradients = syntax.receiver(node), syntax.argument(node, 0, "gradient")
    else:
        return
    if outputs is None or gradients is None:
        return
    for output, gradient in zip(
        getattr(outputs, "elts", [outputs]), getattr(gradients, "elts", [gradients]), strict=False
    ):
        value, given = facts[output], facts[gradient]
        if (
            given.is_scalar
            or given.sort is not Sort.TENSOR
            or given.tags & SQUEEZED
            or syntax.method_name(gradient) == "view_as"
        ):
            continue
        if value.is_scalar and (
            given.shape == (1,) or (facts.era.legacy and not syntax.names_in(output) & syntax.names_in(gradient))
        ):
            yield _report(gradient, value, append(gradient, ".squeeze()"))
        elif value.rank is None and given.shape == (1,) and facts.era.legacy and syntax.is_repeatable(output):
            yield fix(
                gradient,
                "a scalar's gradient must have no dimensions now",
                None,
                append(gradient, ".view_as($1)", output),
            )
