"""Losses paired an `(n, 1)` input with an `(n,)` target element by element; now they broadcast or raise.

MSE and L1 silently compare every prediction with every target. Unless the two are known to have one rank, one is given
the other's shape, which does nothing when they already agree. A loss function that is passed on to calls out of
sight is replaced by a small function that does the same. So is `F.mse_loss` or `F.l1_loss` of a target that may need a
gradient, since that did broadcast. Ranking and cosine losses paired their targets too, and BCE did so until 1.7.
"""

import ast

from torch_migrate.transforms.domain.values import SQUEEZED
from torch_migrate.transforms.facts import Facts, flow, losses, parameters, ranks, syntax
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Edit, Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Releases, Report, Rule, fix, manual, note, safe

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
        r"margin_ranking_loss : All input tensors should have same dimension",
        r"0D or 1D target tensor expected, multi-target not supported",
        r"output with shape \[\d+, 1\] doesn't match the broadcast shape",
    ),
    releases=Releases(before=(1, 7)),
)

MESSAGE = "this loss paired elements whatever the shapes; now different shapes broadcast or raise"
PAIRED = '''
def $name(input, target, *args, **kwargs):
    """Pair input and target element by element, whatever their shapes."""
    return ${%s}(input, target.reshape_as(input), *args, **kwargs)
'''
PAIRED_UNLESS_TRAINED = '''
def $name(input, target, *args, **kwargs):
    """Pair input and target element by element, whatever their shapes. A target that needs a gradient broadcasts."""
    if target.requires_grad:
        input, target = ${torch.broadcast_tensors}(input, target)
    return ${%s}(input, target.reshape_as(input), *args, **kwargs)
'''
_ALIGNING = ("flatten", "reshape_as", "view_as", "expand_as")


def _pairing(facts: Facts) -> frozenset[str]:
    return losses.PAIRING if facts.era.legacy else losses.BINARY


@rule.on(ast.Call)
def align(node: ast.Call, facts: Facts) -> Report | None:
    if not facts[node.func].refs or not losses.called(node, facts) & _pairing(facts):
        return None
    input, target = syntax.argument(node, 0, "input"), syntax.argument(node, 1, "target")
    if input is None or target is None or _agree(input, target, facts):
        return None
    if _is_aligned(input) or _is_aligned(target) or facts.function_name(node).startswith("paired_"):
        return None
    is_module = bool(facts.made(node.func))
    if not is_module and not _is_named_here(node.func, facts) and not _is_left_to_call(node, facts):
        return None  # The function is replaced where it is passed.
    if losses.is_one_of(node, facts, _pairing(facts)):
        may_broadcast = facts.callee(node) in losses.ARITHMETIC and facts[target].history is not False
        if may_broadcast and facts[target].history:
            return safe(node, MESSAGE, _paired(node.func, facts))
        doubt = "the target needs no gradient" if may_broadcast else None
        return fix(node, MESSAGE, doubt, *_aligned(node, input, target, facts))
    if is_module and not any(isinstance(ref, str) for ref in facts[node.func].refs):
        help = "reshape the target to the input for this loss"
        return manual(node, f"{MESSAGE}, and other losses are called here too", help)
    return None


def _is_aligned(operand: ast.expr) -> bool:
    return syntax.method_name(operand) in _ALIGNING


def _agree(one: ast.expr, other: ast.expr, facts: Facts) -> bool:
    a, b = facts[one], facts[other]
    if a.shape is None or b.shape is None or a.rank != b.rank or (a.tags | b.tags) & SQUEEZED:
        return False
    if any(ranks.certain(operand, facts) != frozenset({len(a.shape)}) for operand in (one, other)):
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


def _calls_in_sight(mention: ast.AST, facts: Facts) -> list[ast.Call]:
    """Those of a loss that is handed to a function of this file, if a plain reshape will do at each."""
    calls = parameters.calls_of_argument(mention, facts)
    return calls if all(_reshape_will_do(call, facts) for call in calls) else []


def _reshape_will_do(call: ast.Call, facts: Facts) -> bool:
    target = syntax.argument(call, 1, "target")
    if target is None or syntax.has_stars(call) or not facts[call.func].is_proved:
        return False
    if not losses.is_one_of(call, facts, _pairing(facts)):
        return False
    return facts[target].history is False or losses.called(call, facts).isdisjoint(losses.ARITHMETIC)


def _is_left_to_call(call: ast.Call, facts: Facts) -> bool:
    """A loss that reaches this call is passed on as it is."""
    names = (name.removeprefix(F) for name in losses.called(call, facts) if name.startswith(F))
    mentions = (mention for name in names for mention in facts.words.uses_in_file(name))
    return any(call in _calls_in_sight(mention, facts) for mention in mentions)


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
    if facts.name(node) not in _pairing(facts) or not flow.is_written_out(node, facts):
        return None
    if not _is_passed_around(node, facts):
        return None
    if any(_is_left_to_call(call, facts) for call in _calls_in_sight(node, facts)):
        return None
    return safe(node, MESSAGE, _paired(node, facts))


def _paired(function: ast.AST, facts: Facts) -> Edit:
    name = facts.name(function)
    source = PAIRED_UNLESS_TRAINED if name in losses.ARITHMETIC else PAIRED
    return Replace(function, "$0", Helper(f"paired_{name.removeprefix(F)}", source % name))


@rule.on_name(*(name for name in losses.PAIRING if not name.startswith(F)))
def never_called(node: ast.AST, facts: Facts) -> Report | None:
    construction = flow.call_of(node, facts)
    if construction is None or facts.name(node) not in _pairing(facts):
        return None
    made = facts.made(construction)
    if not made or any(loss.called for loss in made):
        return None
    return note(node, f"{MESSAGE}, and no call of it was found", "make sure that input and target have one shape")


@rule.only_for(LEGACY_ONLY)
@rule.on(ast.Call)
def align_signs(node: ast.Call, facts: Facts) -> Report | None:
    """These losses take two inputs, and a target of 1 or -1 for each pair."""
    if not losses.is_one_of(node, facts, losses.RANKING | losses.COSINE):
        return None
    first, target = syntax.argument(node, 0, "input1"), syntax.argument(node, 2, "target")
    if first is None or target is None or _is_aligned(target):
        return None
    if losses.is_one_of(node, facts, losses.COSINE):
        return None if facts[target].rank == 1 else safe(node, MESSAGE, append(target, ".flatten()"))
    if _agree(first, target, facts):
        return None
    if syntax.is_repeatable(first):
        return safe(node, MESSAGE, append(target, ".reshape_as($1)", first))
    return safe(node, MESSAGE, *(append(operand, ".flatten()") for operand in _ranked(node)))


def _ranked(call: ast.Call) -> list[ast.expr]:
    operands = (syntax.argument(call, at, name) for at, name in enumerate(("input1", "input2", "target")))
    return [operand for operand in operands if operand]


@rule.only_for(Releases(since=(0, 4), before=(1, 11)))
@rule.on(ast.Call)
def broadcast_signs(node: ast.Call, facts: Facts) -> Report | None:
    if not losses.is_one_of(node, facts, losses.RANKING | losses.COSINE):
        return None
    ranks = [facts[operand].rank if facts[operand].is_proved else None for operand in _ranked(node)]
    broadcasts = ranks[2:] == [2] if losses.is_one_of(node, facts, losses.COSINE) else len(set(ranks) - {None}) > 1
    if not broadcasts:
        return None
    message = "the target was broadcast against the pairs, which now raises"
    return manual(node, message, "give each pair one target, unless every pair was meant to meet every target")
