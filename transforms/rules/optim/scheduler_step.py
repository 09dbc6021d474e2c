"""A scheduler's first `step()` set the rate of epoch 0; now its construction does, so every `step()` is one ahead.

Where `step()` opens an epoch loop, it moves to the loop's end. Anywhere else, even after the optimizer's step, a small
function around the construction keeps the old sequence. torch may then warn that the first value is skipped: it is
not. `get_lr()` gave the current rates and would now decay them once more, so it becomes `get_last_lr()`.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.objects import Class, Instance
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.optim import epoch_loop
from torch_migrate.transforms.rules.optim.epoch_loop import SCHEDULERS
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Code, Delete, Helper, Insert, Rename, Replace
from torch_migrate.transforms.ruleset.rule import AMBIGUOUS_AFTERWARDS, Report, Rule, assumed, manual, note, safe

rule = Rule(
    "scheduler-step",
    __doc__,
    example=(
        "for epoch in range(90):\n    scheduler.step()\n    train()",
        "for epoch in range(90):\n    train()\n    scheduler.step()",
    ),
    errors=(
        r"Detected call of `lr_scheduler\.step\(\)` before `optimizer\.step\(\)`",
        r"To get the last learning rate computed by the scheduler",
    ),
)

BASE = SCHEDULERS + "_LRScheduler"
CLASSES = tuple(
    SCHEDULERS + name for name in ("LambdaLR", "StepLR", "MultiStepLR", "ExponentialLR", "CosineAnnealingLR")
)
CHANGED_IN = (1, 1)
MESSAGE = "the first `step()` set the rate of epoch 0, and now sets that of epoch 1"
FROM_ZERO = Helper(
    "_step_from_zero",
    '''
def $name(scheduler):
    """Make a scheduler's rates depend on the epoch alone, and its first step() set the first epoch."""
    scheduler.get_lr = getattr(scheduler, "_get_closed_form_lr", scheduler.get_lr)
    for group, lr in zip(scheduler.optimizer.param_groups, scheduler.get_lr()):
        group["lr"] = lr
    scheduler.last_epoch -= 1
    return scheduler
''',
)


def _is_scheduler(ref: object) -> bool:
    names = ref.outside_bases if isinstance(ref, Class) else [ref]
    return any(name in (BASE, *CLASSES) for name in names)


@rule.on(ast.Call)
def made(node: ast.Call, facts: Facts) -> Iterator[Report]:
    refs = facts[node.func].refs
    if facts.era.release >= CHANGED_IN or not refs or not all(map(_is_scheduler, refs)):
        return
    if getattr(getattr(facts.parents[node], "func", None), "id", "").lower().startswith(FROM_ZERO.name):
        return
    if any(isinstance(ref, Class) and ref.member("get_lr") and not ref.inherits(BASE) for ref in refs):
        yield manual(node, MESSAGE, "subtract 1 from `last_epoch` after construction, and check what `get_lr` inherits")
        return
    steps = epoch_loop.steps_of(node, facts)
    if steps == [] and facts.scope(node) is not facts.tree:
        return
    resumes = syntax.has_stars(node) or syntax.argument(
        node, 2 if facts.callee(node).endswith(("LambdaLR", "ExponentialLR")) else 3, "last_epoch"
    )
    loop = (
        steps and len(steps) == 1 and not resumes and facts.callee(node) and epoch_loop.movable(node, steps[0], facts)
    )
    if steps and loop:
        statement, scheduler = facts.statement(steps[0]), syntax.receiver(steps[0])
        yield safe(
            statement, MESSAGE, Delete(statement), Insert(loop.body[-1], Code("$0.step()", scheduler), after=True)
        )
        yield AMBIGUOUS_AFTERWARDS
    elif steps and all(step.args or step.keywords for step in steps):
        yield note(steps[0], "passing the epoch to `step()` is deprecated; it still sets the same rate")
    else:
        yield safe(node, MESSAGE, Replace(node, "$1($0)", node, FROM_ZERO))


@rule.on_name(*CLASSES)
def out_of_sight(node: ast.AST, facts: Facts) -> Report | None:
    is_partial = facts.callee(facts.parents[node]) == "functools.partial"
    if facts.era.release >= CHANGED_IN or not (is_partial or flow.escapes(node, facts)):
        return None
    return manual(node, MESSAGE, "call `step()` at the end of each epoch, and not at its start")


@rule.on_method("get_lr")
def current_rates(node: ast.Call, facts: Facts) -> Report | None:
    owner = syntax.receiver(node)
    value, scope = facts[owner], getattr(facts.scope(node), "name", "")
    if facts.era.release >= (1, 4) or node.args or scope.lower().startswith(FROM_ZERO.name):
        return None
    if any(isinstance(ref, Instance) for ref in value.refs):
        return None
    message, edit = (
        "`get_lr()` gave the current rates, and now decays them again",
        Rename(syntax.method_of(node), "get_last_lr"),
    )
    if facts.is_a(owner, SCHEDULERS):
        return safe(node, message, edit)
    if value.is_unknown and not facts.project.defines_method("get_lr") and facts.mentions_torch and scope != "get_lr":
        return assumed(node, message, "no class of the project has a `get_lr` method", edit)
    return None


@rule.on_name(BASE)
def base_class(node: ast.AST, facts: Facts) -> Report | None:
    parent = facts.parents[node]
    test = facts.callee(facts.parents[parent] if isinstance(parent, ast.Tuple) else parent)
    edit = test in ("builtins.isinstance", "builtins.issubclass") and renames.renaming(
        node, facts, SCHEDULERS + "LRScheduler"
    )
    return safe(node, "torch's schedulers no longer derive from `_LRScheduler`", edit) if edit else None
