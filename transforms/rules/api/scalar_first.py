"""`x.add_(scale, y)` and its family took their scale factors first; now those are keywords.

The old order is deprecated for `add`, `sub`, `addcmul`, `addcdiv`, `addmm`, `addmv`, `addr`, `addbmm` and `baddbmm`.
Hand-written optimizers are full of it.
"""

import ast
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts, flow, operations, syntax, tensors
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix

rule = Rule(
    "scalar-first",
    __doc__,
    example=Example("average.add_(1 - beta, grad)", "average.add_(grad, alpha=1 - beta)", setup="import torch"),
    errors=(r"This overload of (add\w*|sub_?|baddbmm_?) is deprecated",),
)


class Form(NamedTuple):
    tensors: int  # How many it takes.
    factors: tuple[str, ...]  # Their keywords.


_SUM = Form(tensors=2, factors=("alpha",))
_ELEMENTWISE = Form(tensors=3, factors=("value",))
_PRODUCT = Form(tensors=3, factors=("beta", "alpha"))
FAMILY = {
    **dict.fromkeys(("add", "sub"), _SUM),
    **dict.fromkeys(("addcmul", "addcdiv"), _ELEMENTWISE),
    **dict.fromkeys(("addmm", "addmv", "addr", "addbmm", "baddbmm"), _PRODUCT),
}
_COMMON_NAMES = ("add", "sub", "addr")  # Other things than tensors have such methods.


@rule.on_call(*(f"torch.{name}" for name in FAMILY))
@rule.on_method(*FAMILY, *(f"{name}_" for name in FAMILY))
def to_keywords(node: ast.Call, facts: Facts) -> Report | None:
    name = tensors.operation_name(node, facts)
    form = FAMILY.get(name.rstrip("_"))
    if form is None or syntax.has_stars(node):
        return None
    operands = operations.operands(node, facts)
    count = len(operands) - form.tensors
    if not 0 < count <= len(form.factors):
        return None

    is_function = bool(facts.callee(node))
    doubt = None
    if not is_function and not _is_tensors_method(node, facts):
        if not _looks_like_tensors_method(node, facts):
            return None
        doubt = "it is given a factor and a tensor, so it is a tensor's method"

    if is_function and FAMILY.get(name) is _PRODUCT:
        factors = _factors_of_product(operands, count, facts)
    else:
        factors = dict(zip(form.factors, operands[1 : 1 + count], strict=False))
    added = [Code(f"{keyword}=$0", factor) for keyword, factor in factors.items()]
    edit = Arguments(node, drop=list(factors.values()), add=added)
    return fix(node, f"`{name}` takes its factors by keyword now", doubt, edit)


def _is_tensors_method(call: ast.Call, facts: Facts) -> bool:
    if syntax.method_name(call) not in _COMMON_NAMES:
        return operations.is_tensor_method(call, facts, distinctive=True)
    takes_numbers = all(facts[arg].may_be_tensor or facts[arg].is_number for arg in call.args)
    return takes_numbers and operations.is_shared_method_of_tensor(call, facts)


def _looks_like_tensors_method(call: ast.Call, facts: Facts) -> bool:
    """`y = x.add(factor, tensor)`, where nothing is known of x."""
    factor, other, *_ = call.args
    if flow.as_statement(call, facts) or facts[factor].is_tensor or not facts[other].is_tensor:
        return False
    return operations.is_tensor_method(call, facts, distinctive=True)


def _factors_of_product(operands: list[ast.expr], count: int, facts: Facts) -> dict[str, ast.expr]:
    """The functions took `(beta, input, alpha, a, b)`, and either factor could be left out."""
    first, second, third, *_ = operands
    if count == len(_PRODUCT.factors):
        return {"beta": first, "alpha": third}
    if facts[first].is_tensor and facts[second].is_number:
        return {"alpha": second}
    return {"beta": first}
