"""`torch.arange` gave floats; with whole arguments it now gives integers. `torch.range` is deprecated.

Integers truncate what is stored in them, and have no mean. The old dtype is written out, unless the result is cast at
once. `torch.range` included its end, and becomes an `arange` that goes one further.
"""

import ast

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, manual, note, safe

rule = Rule(
    "arange",
    __doc__,
    example=Example("torch.arange(0, length)", "torch.arange(0, length, dtype=torch.float)", setup="import torch"),
    errors=(r"torch\.range is deprecated", r"arange[\s\S]*(not implemented for 'Long'|Got: Long)"),
)

MESSAGE = "`arange` gave floats, and with whole arguments now gives integers"


def _is_cast(node: ast.AST, facts: Facts) -> bool:
    """It is given a dtype at once, or after being rearranged."""
    call = flow.called_method(node, facts)
    if call is None:
        return False
    name = syntax.method_name(call)
    if name in ("type", "type_as"):
        return bool(call.args)
    if name in operations.having(Trait.KEEPS_VALUES):
        return _is_cast(call, facts)
    return name in operations.having(Trait.CASTS)


def _keep_floats(node: ast.Call, facts: Facts) -> list[Edit]:
    is_float = any(isinstance(arg, ast.Constant) and isinstance(arg.value, float) for arg in node.args)
    if is_float or syntax.argument(node, None, "dtype", "out") or _is_cast(node, facts):
        return []
    if facts.words.in_group("set_default_tensor_type", "set_default_dtype"):
        return [Arguments(node, add=["dtype=${torch.get_default_dtype}()"])]
    return [Arguments(node, add=["dtype=${torch.float}"])]


@calls.on_arguments(rule, "torch.arange")
def arange(given: Given, facts: Facts) -> Report | None:
    if facts.era.legacy and (edits := _keep_floats(given.node, facts)):
        return safe(given.node, MESSAGE, *edits)
    return None


@rule.on_name("torch.arange")
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    if facts.era.legacy and flow.escapes(node, facts):
        return manual(node, MESSAGE, "see that `dtype=torch.float` is passed")
    return None


def _one_further(end: ast.expr, upwards: bool) -> Replace:
    match end:
        case ast.Constant(int(last)):
            return Replace(end, str(last + 1 if upwards else last - 1))
        case ast.BinOp(left, ast.Sub(), ast.Constant(1)) if upwards:
            return Replace(end, "$0", left)
    return append(end, " + 1" if upwards else " - 1")


@rule.on_call("torch.range")
def inclusive(node: ast.Call, facts: Facts) -> Report:
    start, end = syntax.argument(node, 0, "start"), syntax.argument(node, 1, "end")
    step = syntax.argument(node, 2, "step")
    stride = 1 if step is None else facts[step].integer
    message = "`torch.range` is deprecated"
    left = note(node, f"{message}; it still works, with a warning", "use `torch.linspace`, which includes its end too")
    if start is None or end is None or not stride or syntax.has_stars(node):
        return left
    dtypes = {facts[start].dtype, facts[end].dtype}
    if "float" in dtypes:
        return left
    doubt = None if dtypes == {"long"} else "its bounds are whole numbers"
    edits = Replace(node.func, "${torch.arange}"), _one_further(end, upwards=stride > 0)
    return fix(node, message, doubt, *edits, *_keep_floats(node, facts))
