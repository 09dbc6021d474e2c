"""Losses paired an `(n, 1)` input with an `(n,)` target element by element; now they broadcast or raise.

MSE and L1 silently compare every prediction with every target. Unless the two are known to have one rank, one is given
the other's shape, which does nothing when they already agree. A loss function that is passed around as a value is
replaced by a small function that does the same.
"""

import ast

from torch_migrate.transforms.domain.values import SQUEEZED, Value
from torch_migrate.transforms.facts import Facts, flow, losses, syntax
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Edit, Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual, note, safe

rule = Rule(
    "loss-shapes",
    __doc__,
    example=Example(
        "F.mse_loss(prediction, target)",
        "F.mse_loss(prediction, target.reshape_as(prediction))",
        setup="import torch.nn.functional as F",
    ),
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
_ALIGNING = ("flatten", "reshape_as", "view_as", "expand_as")


@rule.on(ast.Call)
def align(node: ast.Call, facts: Facts) -> Report | None:
    if not facts[node.func].refs or not losses.called(node, facts) & losses.PAIRING:
        return None
    input, target = syntax.argument(node, 0, "input"), syntax.argument(node, 1, "target")
    if input is None or target is None or _agree(facts[input], facts[target]):
        return None
    if syntax.method_name(input) in _ALIGNING or syntax.method_name(target) in _ALIGNING:
        return None
    is_module = bool(facts.made(node.func))
    if not is_module and not _is_named_here(node.func, facts):
        return None  # The function is replaced where it is passed.
    if losses.is_one_of(node, facts, losses.PAIRING):
        return safe(node, MESSAGE, *_aligned(node, input, target, facts))
    if is_module and not any(isinstance(ref, str) for ref in facts[node.func].refs):
        help = "reshape the target to the input for this loss"
        return manual(node, f"{MESSAGE}, and other losses are called here too", help)
    return None


def _agree(a: Value, b: Value) -> bool:
    if a.shape is None or b.shape is None or a.rank != b.rank:
        return False
    if not a.is_proved or not b.is_proved or (a.tags | b.tags) & SQUEEZED:
        return False
    return all(x is None or y is None or x == y for x, y in zip(a.shape, b.shape, strict=True))


def _is_named_here(function: ast.expr, facts: Facts) -> bool:
    """The loss function is written out, or is in a variable that is only called."""
    if flow.is_written_out(function, facts):
        return True
    if not isinstance(function, ast.Name):
        return False
    sources = flow.definitions(function, facts)
    return bool(sources) and not any(_is_passed_around(source, facts) for source in sources)


def _is_passed_around(node: ast.AST, facts: Facts) -> bool:
    """This mention of a loss function leads to calls that cannot all be seen."""
    return flow.is_passed_as_value(node, facts) and not flow.is_only_called(node, facts)


def _aligned(node: ast.Call, input: ast.expr, target: ast.expr, facts: Facts) -> list[Edit]:
    """The plainest edits that evaluate each argument once."""
    if syntax.is_repeatable(input):
        return [append(target, ".reshape_as($1)", input)]
    flatten_both: list[Edit] = [append(input, ".flatten()"), append(target, ".flatten()")]
    if facts[input].is_proved and facts[target].is_proved:
        match facts[input].shape, facts[target].shape:
            case (_, 1), (_,) if not facts[target].tags & SQUEEZED:
                return [append(target, ".unsqueeze(1)")]
            case (_, _), (_,):
                return flatten_both
    if not facts[node].is_scalar:  # An unreduced loss must keep the input's shape.
        return [Replace(input, "(prediction := $0)", input), append(target, ".reshape_as(prediction)")]
    if syntax.is_repeatable(target):
        return [append(input, ".reshape_as($1)", target)]
    return flatten_both


@rule.on_name(*(name for name in losses.PAIRING if name.startswith(F)))
def passed_as_value(node: ast.AST, facts: Facts) -> Report | None:
    if not _is_passed_around(node, facts) or not flow.is_written_out(node, facts):
        return None
    name = facts.name(node)
    helper = Helper(f"paired_{name.removeprefix(F)}", PAIRED % name)
    return safe(node, MESSAGE, Replace(node, f"${{{helper.name}}}", helper))


@rule.on_name(*(name for name in losses.PAIRING if not name.startswith(F)))
def never_called(node: ast.AST, facts: Facts) -> Report | None:
    construction = flow.call_of(node, facts)
    if construction is None:
        return None
    made = facts.made(construction)
    if not made or any(loss.called for loss in made):
        return None
    return note(node, f"{MESSAGE}, and no call of it was found", "make sure that input and target have one shape")
