"""`torch.arange` gave floats; with whole arguments it now gives integers. `torch.range` is deprecated.

Integers truncate what is stored in them, and have no mean. The old dtype is written out, unless the result is cast at
once. `torch.range` included its end, and becomes an `arange` that goes one further.
"""

import ast

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual, note, safe

rule = Rule(
    "arange",
    __doc__,
    example=("torch.arange(0, length)", "torch.arange(0, length, dtype=torch.float)"),
    errors=(r"torch\.range is deprecated", r"arange[\s\S]*(not implemented for 'Long'|Got: Long)"),
)

MESSAGE = "`arange` gave floats, and with whole arguments now gives integers"


def _is_cast(node: ast.AST, facts: Facts) -> bool:
    call = flow.called_method(node, facts)
    name = syntax.method_name(call)
    return call is not None and (
        name in operations.having(Trait.CASTS)
        or (name in ("type", "type_as") and bool(call.args))
        or (name in operations.having(Trait.KEEPS_VALUES) and _is_cast(call, facts))
    )


def _keep_floats(node: ast.Call, facts: Facts) -> list[Edit]:
    is_float = any(isinstance(arg, ast.Constant) and isinstance(arg.value, float) for arg in node.args)
    if is_float or syntax.argument(node, None, "dtype", "out") or _is_cast(node, facts):
        return []
    changes_default = facts.words.in_group("set_default_tensor_type", "set_default_dtype")
    return [Arguments(node, add=["dtype=${torch.get_default_dtype}()" if changes_default else "dtype=${torch.float}"])]


@calls.on_arguments(rule, "torch.arange")
def arange(given: calls.Given, facts: Facts) -> Report | None:
    edits = _keep_floats(given.node, facts) if facts.era.legacy else []
    return safe(given.node, MESSAGE, *edits) if edits else None


@rule.on_name("torch.arange")
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    return (
        manual(node, MESSAGE, "see that `dtype=torch.float` is passed")
        if facts.era.legacy and flow.escapes(node, facts)
        else None
    )


def _one_further(end: ast.expr, direction: int) -> Replace:
    match end:
        case ast.Constant(int(last)):
            return Replace(end, str(last + direction))
        case ast.BinOp(left, ast.Sub(), ast.Constant(1)) if direction > 0:
            return Replace(end, "$0", left)
    return Replace(end, "$0 + 1" if direction > 0 else "$0 - 1", end)


@rule.on_call("torch.range")
def inclusive(node: ast.Call, facts: Facts) -> Report:
    start, end, step = (syntax.argument(node, at, name) for at, name in enumerate(("start", "end", "step")))
    message = "`torch.range` is deprecated"
    stride = 1 if step is None else facts[step].integer
    if (
        not start
        or not end
        or not stride
        or syntax.has_stars(node)
        or "float" in (facts[start].dtype, facts[end].dtype)
    ):
        return note(
            node, f"{message}; it still works, with a warning", "use `torch.linspace`, which includes its end too"
        )
    doubt = None if facts[start].dtype == facts[end].dtype == "long" else "its bounds are whole numbers"
    edits = Replace(node.func, "${torch.arange}"), _one_further(end, 1 if stride > 0 else -1)
    return fix(node, message, doubt, *edits, *_keep_floats(node, facts))
