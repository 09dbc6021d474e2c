"""Losses paired an `(n, 1)` input with an `(n,)` target element by element; now they broadcast or raise.

MSE and L1 silently compare every prediction with every target. Unless the two are known to have one rank, one is given
the other's shape, which does nothing when they already agree. A loss function that is passed around as a value is
replaced by a small function that does the same.
"""

import ast

from torch_migrate.transforms.domain.values import SQUEEZED, Value
from torch_migrate.transforms.facts import Facts, flow, losses, syntax
from torch_migrate.transforms.ruleset.edits import Edit, Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, note, safe

rule = Rule(
    "loss-shapes",
    __doc__,
    example=("F.mse_loss(prediction, target)", "F.mse_loss(prediction, target.reshape_as(prediction))"),
    errors=(
        r"Using a target size \(.*\) that is different to the input size",
        r"Target size \(.*\) must be the same as input size",
    ),
    legacy_only=True,
)

MESSAGE = "this loss paired elements whatever the shapes; now different shapes broadcast or raise"
PAIRED = '''
def $name(input, target, *args, **kwargs):
    """Pair input and target element by element, whatever their shapes."""
    return ${%s}(input, target.reshape_as(input), *args, **kwargs)
'''


def _agree(a: Value, b: Value) -> bool:
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape) or (a.tags | b.tags) & SQUEEZED:
        return False
    return a.sure and b.sure and all(x is None or y is None or x == y for x, y in zip(a.shape, b.shape, strict=True))


def _is_aligned(node: ast.expr) -> bool:
    flat = syntax.method_name(node) == "flatten"
    return flat or syntax.method_name(node) in ("reshape_as", "view_as", "expand_as")


def _is_passed_around(node: ast.AST, facts: Facts) -> bool:
    """This mention of a loss function leads to calls that cannot all be seen."""
    return flow.is_passed_as_value(node, facts) and not flow.is_only_called(node, facts)


@rule.on(ast.Call)
def align(node: ast.Call, facts: Facts) -> Report | None:
    if not facts[node.func].refs or not losses.called(node, facts) & losses.PAIRING:
        return None
    input, target = syntax.argument(node, 0, "input"), syntax.argument(node, 1, "target")
    if not input or not target or _is_aligned(input) or _is_aligned(target) or _agree(facts[input], facts[target]):
        return None
    is_module = bool(facts.made(node.func))
    sources = flow.definitions(node.func, facts) if isinstance(node.func, ast.Name) else []
    if (
        not is_module
        and not flow.is_written_out(node.func, facts)
        and not (sources and not any(_is_passed_around(s, facts) for s in sources))
    ):
        return None  # The function is replaced where it is passed.
    if losses.is_one_of(node, facts, losses.PAIRING):
        return safe(node, MESSAGE, *_aligned(node, input, target, facts))
    if is_module and not any(isinstance(ref, str) for ref in facts[node.func].refs):
        return manual(
            node, f"{MESSAGE}, and other losses are called here too", "reshape the target to the input for this loss"
        )
    return None


def _aligned(node: ast.Call, input: ast.expr, target: ast.expr, facts: Facts) -> list[Edit]:
    if syntax.is_repeatable(input):
        return [append(target, ".reshape_as($1)", input)]
    shapes = facts[input].shape, facts[target].shape
    if (
        shapes[0]
        and shapes[1]
        and facts[input].sure
        and facts[target].sure
        and len(shapes[0]) == 2
        and len(shapes[1]) == 1
    ):
        return (
            [append(target, ".unsqueeze(1)")]
            if shapes[0][1] == 1 and not facts[target].tags & SQUEEZED
            else [append(input, ".flatten()"), append(target, ".flatten()")]
        )
    if syntax.is_repeatable(target) and facts[node].is_scalar:
        return [append(input, ".reshape_as($1)", target)]
    if facts[node].is_scalar:
        return [append(input, ".flatten()"), append(target, ".flatten()")]
    return [Replace(input, "(prediction := $0)", input), append(target, ".reshape_as(prediction)")]


@rule.on_name(*losses.PAIRING)
def passed_as_value(node: ast.AST, facts: Facts) -> Report | None:
    name, parent = facts.name(node), facts.parents[node]
    if ".functional." not in name:
        unseen = (
            isinstance(parent, ast.Call)
            and parent.func is node
            and facts.made(parent)
            and not any(made.called for made in facts.made(parent))
        )
        return (
            note(node, f"{MESSAGE}, and no call of it was found", "make sure that input and target have one shape")
            if unseen
            else None
        )
    if not _is_passed_around(node, facts) or not flow.is_written_out(node, facts):
        return None
    helper = Helper(f"paired_{name.rpartition('.')[2]}", PAIRED % name)
    return safe(node, MESSAGE, Replace(node, f"${{{helper.name}}}", helper))
