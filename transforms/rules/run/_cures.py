"""Rewrites for differences that depend on the data, and so are made only where a run meets them."""

import ast
import re
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import FLOATS
from torch_migrate.transforms.facts import Facts, losses, syntax
from torch_migrate.transforms.facts.run import Fault, Seen
from torch_migrate.transforms.rules.run._forms import Rewrite
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Arguments, Rename, append

KL_DIVERGENCE = frozenset({F + "kl_div", "torch.nn.KLDivLoss"})


def of(node: ast.expr | ast.stmt, fault: Fault, facts: Facts) -> Iterator[Rewrite]:
    yield from _long_indices(fault, facts)
    if fault.is_old:
        return
    yield from _of_operands(fault, facts)
    if isinstance(node, ast.Call):
        yield from _of_call(node, fault, facts)


def _long_indices(fault: Fault, facts: Facts) -> Iterator[Rewrite]:
    """Labels and indices come last in most calls."""
    if not re.search(r"(?i)long|int64", fault.error):
        return
    wants_positions = re.search(r"(?i)target|index|indices", fault.error)
    for operand in reversed(fault.operands):
        form = operand.old if fault.is_old else operand.new
        if form is None or form.kind is not Seen.TENSOR or form.dtype == "long" or form.history:
            continue
        # Other floats may have fractions in a later batch.
        if form.dtype not in FLOATS or (wants_positions and operand.is_whole):
            part = facts.run.node_of(operand)
            yield f"`{ast.unparse(part)}` is {form} with whole numbers, which is cast", append(part, ".long()")


def _of_operands(fault: Fault, facts: Facts) -> Iterator[Rewrite]:
    forms = {facts.run.node_of(operand): operand.new for operand in fault.operands if operand.new}
    on_gpu = [part for part, form in forms.items() if form.device == "gpu"]
    for part, form in forms.items():
        code = f"`{ast.unparse(part)}`"
        if form.kind is Seen.ARRAY and "negative strides" in fault.error:
            yield f"{code} is copied, which puts it in order", append(part, ".copy()")
        if form.kind is not Seen.TENSOR:
            continue
        if form.dtype == "uint8" and re.search(r"(?i)bool", fault.error):
            yield f"{code} is made a mask", append(part, ".bool()")
        if form.history and "requires grad" in fault.error:
            yield f"{code} is detached", append(part, ".detach()")
        if form.device == "gpu" and "to numpy" in fault.error:
            yield f"{code} is copied to the CPU", append(part, ".cpu()")
        if form.device == "cpu" and "device" in fault.error and on_gpu and syntax.is_repeatable(on_gpu[0]):
            yield f"{code} is moved to the other's device", append(part, ".to($1.device)", on_gpu[0])


def _of_call(node: ast.Call, fault: Fault, facts: Facts) -> Iterator[Rewrite]:
    if syntax.method_name(node) == "view" and "not compatible" in fault.error:
        yield "it is copied where it cannot be viewed", Rename(syntax.method_of(node), "reshape")
    if facts.callee(node).startswith("torch.nn.init.") and "inplace operation" in fault.error and node.args:
        yield "autograd does not see the write, as it did not then", append(node.args[0], ".data")
    if re.search("within the support|satisfy the constraint", fault.error):
        for made in _distributions(node, facts):
            yield "the distribution's checks are switched off", Arguments(made, add=["validate_args=False"])
    if losses.is_one_of(node, facts, KL_DIVERGENCE) and (target := syntax.argument(node, 1, "target")):
        yield "negative targets count as 0, as they did", append(target, ".clamp(min=0)")


def _distributions(node: ast.Call, facts: Facts) -> list[ast.Call]:
    """The calls in this file that make the distribution which raised."""
    made = facts.made(node) + (facts.made(syntax.receiver(node)) if syntax.method_name(node) else [])
    calls = [each.node for each in made if each.name.startswith("torch.distributions.") and each.node in facts.parents]
    return [call for call in calls if isinstance(call, ast.Call) and not syntax.argument(call, None, "validate_args")]
