"""`torch.arange` gave floats; with whole arguments it now gives integers. `torch.range` is deprecated.

Integers truncate what is stored in them, and have no mean. The old dtype is written out, unless the result is cast
before anything is computed from it. `torch.range` included its end, and becomes an `arange` that goes one further. With
a step such as 0.1, rounding could make the old `arange` include its end too: the end is moved by half a step, or noted
if it is not written out.
"""

import ast
import math

from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.facts import Facts, assignments, flow, operations, syntax, variables
from torch_migrate.transforms.rules.dtypes._floats import float_dtype
from torch_migrate.transforms.ruleset import calls, templates
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Replace, append
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, fix, manual, note, safe

rule = Rule(
    "arange",
    __doc__,
    example=Example("torch.arange(0, length)", "torch.arange(0, length, dtype=torch.float)", setup="import torch"),
    errors=(
        r"torch\.range is deprecated",
        r"arange[\s\S]*(not implemented for 'Long'|Got: Long)",
        r"mean\(\): could not infer output dtype",
    ),
)

MESSAGE = "`arange` gave floats, and with whole arguments now gives integers"


def _is_cast(node: ast.AST, facts: Facts) -> bool:
    """It is given a dtype, and until then is only rearranged, moved, wrapped or put in a variable."""
    if isinstance(assignment := facts.parents[node], ast.Assign):
        reads = assignments.all_reads(assignment, facts)
        return bool(reads) and all(_is_cast(read, facts) for read in reads)
    if wrapped := _wrapped_or_moved(node, facts):
        return _is_cast(wrapped, facts)
    call = flow.called_method(node, facts)
    if call is None:
        return False
    name = syntax.method_name(call)
    if name in ("type", "type_as"):
        return bool(call.args)
    if name in operations.having(Trait.KEEPS_VALUES):
        return _is_cast(call, facts)
    return name in operations.having(Trait.CASTS)


def _wrapped_or_moved(node: ast.AST, facts: Facts) -> ast.Call | None:
    """The `Variable(x)`, or the `getattr(x, "cuda" if gpu else "cpu")()`."""
    user = facts.parents[node]
    if not isinstance(user, ast.Call) or user.args[:1] != [node]:
        return None
    if facts.callee(user) == VARIABLE:
        return None if variables.gradient_flag(user) else user
    names = {syntax.string(constant) for constant in syntax.find(ast.Constant, *user.args[1:])}
    if facts.callee(user) == "builtins.getattr" and names == {"cpu", "cuda"}:
        return flow.call_of(user, facts)
    return None


def _keep_floats(node: ast.Call, facts: Facts) -> list[Edit]:
    is_float = any(isinstance(facts[arg].const, float) and facts[arg].is_proved for arg in node.args)
    if is_float or syntax.argument(node, None, "dtype", "out") or _is_cast(node, facts):
        return []
    return [Arguments(node, add=[float_dtype(facts)])]


@rule.only_for(LEGACY_ONLY)
@calls.on_arguments(rule, "torch.arange")
def arange(given: Given, facts: Facts) -> Report | None:
    if report := _keep_length(given, facts):
        return report
    if edits := _keep_floats(given.node, facts):
        return safe(given.node, MESSAGE, *edits)
    return None


def _keep_length(given: Given, facts: Facts) -> Report | None:
    parts = given.get(0, "start"), given.get(1, "end"), given.get(2, "step")
    if parts[1] is None or parts[2] is None or facts[parts[2]].dtype != "float":
        return None
    message = "with a fractional step, `arange` could include its end"
    start, end, step = (facts[part].const if part else 0 for part in parts)
    if not (isinstance(start, int | float) and isinstance(end, int | float) and isinstance(step, float) and step):
        return note(given.node, message, "use `torch.linspace` if the length matters")
    steps = (end - start) / step
    if math.fmod(end - start, step) == 0 or int(steps + 1) == math.ceil(steps):
        return None
    if isinstance(parts[1], ast.Constant):
        return safe(given.node, message, Replace(parts[1], f"{end + step / 2:.12g}"))
    return safe(given.node, message, append(parts[1], f" + {step / 2:.12g}"))


@rule.only_for(LEGACY_ONLY)
@rule.on_name("torch.arange")
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    if flow.escapes(node, facts):
        return manual(node, MESSAGE, "see that `dtype=torch.float` is passed")
    return None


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
    edits = Replace(node.func, "${torch.arange}"), templates.one_further(end, upwards=stride > 0)
    return fix(node, message, doubt, *edits, *_keep_floats(node, facts))
