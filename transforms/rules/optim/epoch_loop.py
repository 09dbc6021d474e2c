"""Whether a scheduler's `step()` can be moved from the start of its loop to the end, with the same rates."""

import ast

from torch_migrate.transforms.domain.objects import Bound, Function
from torch_migrate.transforms.facts import Facts, flow, syntax

SCHEDULERS = "torch.optim.lr_scheduler."
_HARMLESS = ("builtins.", "time.", "logging.")


def steps_of(made: ast.Call, facts: Facts) -> list[ast.Call] | None:
    """All the `step` calls on a new scheduler, or None if it may be used out of sight."""
    target = flow.bound_to(made, facts)
    if target is None:
        return None
    mentions = [mention for mention in facts.mentions[target.id] if mention is not target]
    if any(
        flow.next_method(m, facts) not in ("step", "get_lr") or facts.scope(m) is not facts.scope(made)
        for m in mentions
    ):
        return None
    return [call for m in mentions if (call := flow.called_method(m, facts)) and syntax.method_name(call) == "step"]


def movable(made: ast.Call, step: ast.Call, facts: Facts) -> ast.For | ast.While | None:
    """The loop that this step opens, if nothing can tell that it has gone to the end."""
    statement, optimizer = facts.parents[step], syntax.argument(made, 0, "optimizer")
    loop, block = facts.parents[statement], facts.block(facts.statement(made))
    if not isinstance(statement, ast.Expr) or not isinstance(loop, ast.For | ast.While) or loop not in block:
        return None
    if statement not in loop.body[:-1] or loop.orelse or not isinstance(optimizer, ast.Name):
        return None
    watched = {optimizer.id, ast.unparse(syntax.receiver(step))}
    opening = loop.body[: loop.body.index(statement)]
    if not all(_is_harmless(earlier, watched, facts) for earlier in opening) or not _counts_from_zero(
        step, loop, facts
    ):
        return None
    if isinstance(loop.body[-1], ast.Break | ast.Return | ast.Raise) or _continues(loop, facts):
        return None
    return (
        None if _is_seen_afterwards(loop, optimizer, watched, facts) or _has_other_writers(optimizer, facts) else loop
    )


def _is_harmless(statement: ast.stmt, watched: set[str], facts: Facts) -> bool:
    """It neither trains nor reads the rate."""
    for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
        is_scheduler = syntax.method_name(call) == "step" and facts.is_a(syntax.receiver(call), SCHEDULERS)
        is_text = syntax.method_name(call) == "format"
        if not (is_scheduler or is_text or facts.callee(call).startswith(_HARMLESS)):
            return False
    return not watched & syntax.names_in(statement)


def _counts_from_zero(step: ast.Call, loop: ast.For | ast.While, facts: Facts) -> bool:
    """It is given no epoch, or the one that it would have counted to by itself."""
    epoch = syntax.argument(step, 0, "epoch")
    if epoch is None:
        return not syntax.has_stars(step)
    if not isinstance(loop, ast.For) or not isinstance(loop.iter, ast.Call) or not syntax.same(epoch, loop.target):
        return False
    bounds = loop.iter.args
    return facts.callee(loop.iter) == "builtins.range" and (
        len(bounds) == 1 or (len(bounds) == 2 and syntax.is_constant(bounds[0], 0))
    )


def _continues(loop: ast.For | ast.While, facts: Facts) -> bool:
    jumps = (node for node in ast.walk(loop) if isinstance(node, ast.Continue))
    return any(next(o for o in facts.ancestors(jump) if isinstance(o, ast.For | ast.While)) is loop for jump in jumps)


def _is_seen_afterwards(loop: ast.stmt, optimizer: ast.Name, watched: set[str], facts: Facts) -> bool:
    """After the loop the rate will be one step further, so nothing may use it there."""
    scope, end = facts.scope(loop), loop.end_lineno or 0
    mentions = [mention for name in watched for mention in facts.mentions[name]]
    if any(m.lineno > end and facts.scope(m) is scope for m in mentions):
        return True
    if not any(isinstance(m.ctx, ast.Store) and facts.scope(m) is scope for m in facts.mentions[optimizer.id]):
        return True  # The optimizer is the caller's.
    if all(facts.scope(m) is scope for m in mentions):
        return False
    later = (n for n in facts.nodes if isinstance(n, ast.Call) and n.lineno > end and facts.scope(n) is scope)
    return any(isinstance(ref, Function | Bound) for call in later for ref in facts[call.func].refs)


def _has_other_writers(optimizer: ast.Name, facts: Facts) -> bool:
    """Today's schedulers scale the current rate, whereas the old ones overwrote whatever else had set it."""
    if facts.words.group_sets_learning_rate():
        return True
    mentions = facts.mentions[optimizer.id]
    if any(flow.next_method(mention, facts) == "load_state_dict" for mention in mentions):
        return True
    return sum(facts.callee(facts.parents[mention]).startswith(SCHEDULERS) for mention in mentions) > 1
