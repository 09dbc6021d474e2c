"""Whether a scheduler's `step()` can be moved from the start of its loop to the end, with the same rates."""

import ast

from torch_migrate.transforms.domain.objects import Bound, Function
from torch_migrate.transforms.facts import Facts, flow, syntax

SCHEDULERS = "torch.optim.lr_scheduler."
_HARMLESS = ("builtins.", "time.", "logging.")
Loop = ast.For | ast.While


def steps_of(made: ast.Call, facts: Facts) -> list[ast.Call] | None:
    """All the `step` calls on a new scheduler, or None if it may be used out of sight."""
    target = flow.bound_to(made, facts)
    if target is None:
        return None
    steps = []
    for mention in facts.mentions[target.id]:
        if mention is target:
            continue
        call = flow.called_method(mention, facts)
        if call is None or facts.scope(mention) is not facts.scope(made):
            return None
        if syntax.method_name(call) == "step":
            steps.append(call)
        elif syntax.method_name(call) != "get_lr":
            return None
    return steps


def movable(made: ast.Call, step: ast.Call, facts: Facts) -> Loop | None:
    """The loop that this step opens, if nothing can tell that it has gone to the end."""
    statement, optimizer = flow.as_statement(step, facts), syntax.argument(made, 0, "optimizer")
    if statement is None or not isinstance(optimizer, ast.Name):
        return None
    loop = facts.parents[statement]
    if not isinstance(loop, Loop) or loop not in facts.block(facts.statement(made)):
        return None
    if is_made_again(made, facts):
        return None
    if loop.orelse or statement is loop.body[-1] or not _always_gets_to_its_end(loop, facts):
        return None
    watched = {optimizer.id, ast.unparse(syntax.receiver(step))}
    if not all(_is_harmless(earlier, watched, facts) for earlier in flow.statements_before(statement, facts)):
        return None
    if not _counts_from_zero(step, loop, facts):
        return None
    if _is_seen_afterwards(loop, optimizer, watched, facts) or _has_other_writers(optimizer, facts):
        return None
    return loop


def is_made_again(made: ast.Call, facts: Facts) -> bool:
    """A loop makes one scheduler after another for the same optimizer."""
    optimizer = syntax.argument(made, 0, "optimizer")
    loop = next((outer for outer in facts.ancestors(made) if isinstance(outer, Loop)), None)
    if optimizer is None or loop is None or facts.scope(loop) is not facts.scope(made):
        return False
    targets = (node for node in syntax.find(ast.expr, loop) if isinstance(getattr(node, "ctx", None), ast.Store))
    return set(map(ast.unparse, targets)).isdisjoint({ast.unparse(optimizer), *syntax.names_in(optimizer)})


def _always_gets_to_its_end(loop: Loop, facts: Facts) -> bool:
    """Every round that another follows would run a statement that is put last."""
    if isinstance(loop.body[-1], ast.Break | ast.Return | ast.Raise):
        return False
    for jump in syntax.find(ast.Continue, loop):
        if next(outer for outer in facts.ancestors(jump) if isinstance(outer, Loop)) is loop:
            return False
    return True


def _is_harmless(statement: ast.stmt, watched: set[str], facts: Facts) -> bool:
    """It neither trains nor reads the rate."""
    for call in syntax.find(ast.Call, statement):
        is_scheduler = syntax.method_name(call) == "step" and facts.is_a(syntax.receiver(call), SCHEDULERS)
        is_text = syntax.method_name(call) == "format"
        if not (is_scheduler or is_text or facts.callee(call).startswith(_HARMLESS)):
            return False
    return not watched & syntax.names_in(statement)


def _counts_from_zero(step: ast.Call, loop: Loop, facts: Facts) -> bool:
    """It is given no epoch, or the one that it would have counted to by itself."""
    epoch = syntax.argument(step, 0, "epoch")
    if epoch is None:
        return not syntax.has_stars(step)
    if not isinstance(loop, ast.For) or not syntax.same(epoch, loop.target):
        return False
    if facts.callee(loop.iter) != "builtins.range":
        return False
    match loop.iter:
        case ast.Call(args=[_]):
            return True
        case ast.Call(args=[start, _]):
            return syntax.is_constant(start, 0)
    return False


def _is_seen_afterwards(loop: Loop, optimizer: ast.Name, watched: set[str], facts: Facts) -> bool:
    """After the loop the rate will be one step further, so nothing may use it there."""
    scope, end = facts.scope(loop), loop.end_lineno or 0
    mentions = [mention for name in watched for mention in facts.mentions[name]]
    here = [mention for mention in mentions if facts.scope(mention) is scope]
    if any(mention.lineno > end for mention in here):
        return True
    if not any(mention.id == optimizer.id and isinstance(mention.ctx, ast.Store) for mention in here):
        return True  # The optimizer is the caller's.
    if here == mentions:
        return False
    # Some function mentions them, and any later call of the project's own may get there.
    later = (call for call in syntax.find(ast.Call, scope) if call.lineno > end and facts.scope(call) is scope)
    return any(isinstance(ref, Function | Bound) for call in later for ref in facts[call.func].refs)


def _has_other_writers(optimizer: ast.Name, facts: Facts) -> bool:
    """Today's schedulers scale the current rate, whereas the old ones overwrote whatever else had set it."""
    if facts.words.group_sets_learning_rate():
        return True
    mentions = facts.mentions[optimizer.id]
    if any(flow.next_method(mention, facts) == "load_state_dict" for mention in mentions):
        return True
    return sum(facts.callee(facts.parents[mention]).startswith(SCHEDULERS) for mention in mentions) > 1
