"""`x.add_(scale, y)` and its family took their scale factors first; now those are keywords.

The old order is deprecated for `add`, `sub`, `addcmul`, `addcdiv`, `addmm`, `addmv`, `addr`, `addbmm` and `baddbmm`.
Hand-written optimizers are full of it.
"""

import ast

from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix

rule = Rule(
    "scalar-first",
    __doc__,
    example=("average.add_(1 - beta, grad)", "average.add_(grad, alpha=1 - beta)"),
    errors=(r"This overload of (add\w*|sub_?|baddbmm_?) is deprecated",),
)

_PRODUCTS = ("addmm", "addmv", "addr", "addbmm", "baddbmm")
# The number of tensors that each takes, and the keywords of its factors.
FAMILY = {
    **dict.fromkeys(("add", "sub"), (2, ("alpha",))),
    **dict.fromkeys(("addcmul", "addcdiv"), (3, ("value",))),
    **dict.fromkeys(_PRODUCTS, (3, ("beta", "alpha"))),
}


@rule.on_call(*(f"torch.{name}" for name in FAMILY))
@rule.on_method(*FAMILY, *(f"{name}_" for name in FAMILY))
def to_keywords(node: ast.Call, facts: Facts) -> Report | None:
    callee = facts.callee(node)
    name = callee.removeprefix("torch.") or syntax.method_name(node)
    if name.rstrip("_") not in FAMILY or syntax.has_stars(node):
        return None
    tensors, keywords = FAMILY[name.rstrip("_")]
    operands = operations.operands(node, facts)
    extra = len(operands) - tensors
    if not 0 < extra <= len(keywords):
        return None
    doubt = None
    if not callee and not operations.is_tensor_method(node, facts, distinctive=name not in FAMILY or len(name) > 4):
        is_used = not isinstance(facts.parents[node], ast.Expr)
        if not (
            is_used and facts[operands[2]].is_tensor and operations.is_tensor_method(node, facts, distinctive=True)
        ):
            return None
        doubt = "it is given a factor and a tensor, so it is a tensor's method"
    factors = operands[1 : 1 + extra]
    if callee and name in _PRODUCTS:  # (beta, input, alpha, a, b)
        if extra == 1 and facts[operands[0]].is_tensor and facts[operands[1]].is_number:
            keywords = ("alpha",)
        else:
            factors = operands[0 : 2 * extra : 2]
    if doubt and facts[factors[0]].is_tensor:
        return None
    added = [Code(f"{keyword}=$0", factor) for keyword, factor in zip(keywords, factors, strict=False)]
    return fix(node, f"`{name}` takes its factors by keyword now", doubt, Arguments(node, drop=factors, add=added))
