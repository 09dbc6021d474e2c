"""A scheduler's first `step()` set the rate of epoch 0; now its construction does, so every `step()` is one ahead.

Where `step()` opens an epoch loop, it moves to the loop's end. Anywhere else, even after the optimizer's step, a small
subclass or a function around the construction keeps the old sequence. torch may then warn that the first value is
skipped: it is not. `get_lr()` gave the current rates and would now decay them once more, so it becomes `get_last_lr()`.
A second scheduler for one optimizer started from its first rate until 1.10, and in 1.2 and 1.3 a scheduler overwrote a
rate that was set by hand: those are reported.
"""

import ast
from collections.abc import Iterator, Sequence

from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.optim import _epoch_loop
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Code, Delete, Helper, Insert, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, assumed, manual, note, safe

rule = Rule(
    "scheduler-step",
    __doc__,
    example=Example(
        "for epoch in range(90):\n    scheduler.step()\n    train()",
        "for epoch in range(90):\n    train()\n    scheduler.step()",
        setup="""
        import torch
        optimizer = torch.optim.SGD(weights, lr=0.1)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 30)
        """,
    ),
    errors=(
        r"Detected call of `lr_scheduler\.step\(\)` before `optimizer\.step\(\)`",
        r"To get the last learning rate computed by the scheduler",
    ),
)

SCHEDULERS = _epoch_loop.SCHEDULERS
BASE = SCHEDULERS + "_LRScheduler"
# The schedulers of those days, each with the position of its `last_epoch`.
LAST_EPOCH_AT = {
    SCHEDULERS + "LambdaLR": 2,
    SCHEDULERS + "ExponentialLR": 2,
    SCHEDULERS + "StepLR": 3,
    SCHEDULERS + "MultiStepLR": 3,
    SCHEDULERS + "CosineAnnealingLR": 3,
}
# Today these scale the current rate, and do not work it out from the epoch.
SCALING = [name for name in LAST_EPOCH_AT if name != SCHEDULERS + "LambdaLR"]
STEPPED_FROM_ZERO = Releases(before=(1, 1))
GAVE_CURRENT_RATES = Releases(before=(1, 4))
MESSAGE = "the first `step()` set the rate of epoch 0, and now sets that of epoch 1"
# Neither helper sets an attribute that the scheduler lacks, since `state_dict()` would save it.
FROM_ZERO = Helper(
    "_step_from_zero",
    '''
def $name(scheduler):
    """Make a scheduler's first step() set the first epoch."""
    scheduler.last_epoch -= 1
    return scheduler
''',
)
BY_EPOCH = Helper(
    "_step_from_zero_by_epoch",
    '''
def $name(scheduler):
    """Make a scheduler's rates depend on the epoch alone, and its first step() set the first epoch."""
    kind = type(scheduler)
    if hasattr(kind, "_get_closed_form_lr"):
        scheduler.__class__ = type(kind.__name__, (kind,), {"get_lr": kind._get_closed_form_lr})
    for group, lr in zip(scheduler.optimizer.param_groups, scheduler.get_lr()):
        group["lr"] = lr
    scheduler.last_epoch -= 1
    return scheduler
''',
)
SUBCLASS = '''
class $name(${%s}):
    """Its rates depend on the epoch alone, and its first step() sets the first epoch."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.last_epoch -= 1

    def get_lr(self):
        return self._get_closed_form_lr()
'''
_SUBCLASS_ENDING = "FromZero"


@rule.only_for(STEPPED_FROM_ZERO)
@rule.on(ast.Call)
def made(node: ast.Call, facts: Facts) -> Iterator[Report]:
    refs = facts[node.func].refs
    if not refs or not all(map(_is_scheduler, refs)):
        return
    if flow.is_given_to_helper(node, FROM_ZERO.name, facts) or any(map(_is_subclass_from_zero, refs)):
        return
    if any(isinstance(ref, Class) and ref.member("get_lr") and not ref.inherits(BASE) for ref in refs):
        yield manual(node, MESSAGE, "subtract 1 from `last_epoch` after construction, and check what `get_lr` inherits")
        return
    steps = _epoch_loop.steps_of(node, facts)
    if steps == [] and facts.scope(node) is not facts.tree:
        return  # It is never stepped, and no other file can get at it.
    if steps and (moved := _moved_to_end(node, steps, facts)):
        yield moved
    elif steps and all(map(syntax.argument_count, steps)):
        yield note(steps[0], "passing the epoch to `step()` is deprecated; it still sets the same rate")
    else:
        yield safe(node, MESSAGE, _from_zero(node, facts))


def _is_subclass_from_zero(ref: object) -> bool:
    """An earlier run put it in."""
    return isinstance(ref, Class) and _SUBCLASS_ENDING in ref.node.name


def _from_zero(made: ast.Call, facts: Facts) -> Replace:
    name = facts.callee(made)
    if name in SCALING and flow.is_written_out(made.func, facts):
        subclass = Helper(f"_{name.removeprefix(SCHEDULERS)}{_SUBCLASS_ENDING}", SUBCLASS % name)
        return Replace(made.func, "$0", subclass)
    scales = any(name in SCALING for ref in facts[made.func].refs for name in _outside_names(ref))
    return Replace(made, "$1($0)", made, BY_EPOCH if scales else FROM_ZERO)


def _outside_names(ref: object) -> Sequence[object]:
    return ref.outside_bases if isinstance(ref, Class) else [ref]


def _is_scheduler(ref: object) -> bool:
    return any(name in (BASE, *LAST_EPOCH_AT) for name in _outside_names(ref))


def _moved_to_end(made: ast.Call, steps: list[ast.Call], facts: Facts) -> Report | None:
    name = facts.callee(made)
    if len(steps) != 1 or not name or syntax.has_stars(made):
        return None
    if syntax.argument(made, LAST_EPOCH_AT.get(name), "last_epoch"):
        return None  # It resumes a run.
    step = steps[0]
    loop = _epoch_loop.movable(made, step, facts)
    if loop is None:
        return None
    statement = facts.statement(step)
    at_end = Insert(loop.body[-1], Code("$0.step()", syntax.receiver(step)), after=True)
    return safe(statement, MESSAGE, Delete(statement), at_end)


@rule.only_for(STEPPED_FROM_ZERO)
@rule.on_name(*LAST_EPOCH_AT)
def out_of_sight(node: ast.AST, facts: Facts) -> Report | None:
    if facts.callee(facts.parents[node]) == "functools.partial" or flow.escapes(node, facts):
        return manual(node, MESSAGE, "call `step()` at the end of each epoch, and not at its start")
    return None


@rule.only_for(Releases(since=STEPPED_FROM_ZERO.before, before=(1, 10)))
@rule.on_call(*SCALING)
def made_again(node: ast.Call, facts: Facts) -> Report | None:
    # From 1.4 on, these two went on from the current rate, as they do today.
    went_on = facts.era.release >= GAVE_CURRENT_RATES.before and facts.callee(node).endswith("StepLR")
    if went_on or not _epoch_loop.is_made_again(node, facts):
        return None
    message = "each new scheduler started from the optimizer's first rate, and now starts from its current one"
    return manual(node, message, 'before it, set `group["lr"]` back to `group["initial_lr"]` in each parameter group')


@rule.only_for(Releases(since=(1, 2), before=GAVE_CURRENT_RATES.before))
@rule.on_call(*SCALING)
def overwrote_rate(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.words.group_sets_learning_rate():
        return None
    message = "each step overwrote a rate that was set by hand, and now scales it"
    return note(node, message, "if this optimizer's rate is also set by hand, use a `LambdaLR`")


@rule.only_for(GAVE_CURRENT_RATES)
@rule.on_method("get_lr")
def current_rates(node: ast.Call, facts: Facts) -> Report | None:
    owner, function = syntax.receiver(node), facts.function_name(node)
    if node.args or facts.classes(owner):
        return None
    if function.lower().startswith(FROM_ZERO.name) or facts.era.release == (1, 1):  # 1.1 was as today's torch is.
        return None
    message = "`get_lr()` gave the current rates, and now decays them again"
    edit = Rename(syntax.method_of(node), "get_last_lr")
    if facts.is_a(owner, SCHEDULERS):
        return safe(node, message, edit)
    if function == "get_lr" or facts.project.defines_method("get_lr"):
        return None
    if facts[owner].is_unknown and facts.mentions_torch:
        return assumed(node, message, "no class of the project has a `get_lr` method", edit)
    return None


@rule.on_name(BASE)
def base_class(node: ast.AST, facts: Facts) -> Report | None:
    if facts.callee(flow.user(node, facts)) not in flow.TYPE_TESTS:
        return None
    edit = renames.renaming(node, facts, SCHEDULERS + "LRScheduler")
    if edit is None:
        return None
    return safe(node, "torch's schedulers no longer derive from `_LRScheduler`", edit)
