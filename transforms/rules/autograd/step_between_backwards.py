"""An optimizer step between two backward passes of one graph now raises.

0.3 did not notice the step, so its second pass ran through the updated weights. Reordering the steps would change the
numbers; running the forward pass under `saved_tensors_hooks` switches the check off and keeps them. Those gradients
are not the true ones: if you want those, run the forward pass again after the step.
"""

import ast
from itertools import groupby

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.tree import SCOPES
from torch_migrate.transforms.ruleset.edits import Code, Enclose
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, manual

rule = Rule(
    "step-between-backwards",
    __doc__,
    example=(
        "p_fake = critic(fake)",
        "with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda t: t):\n    p_fake = critic(fake)",
    ),
    errors=(r"needed for gradient computation has been modified by an inplace operation",),
)

CHECKED_SINCE = (1, 5)
HOOKS = "with ${torch.autograd.graph.saved_tensors_hooks}(${torch.Tensor}.detach, lambda t: t):"
MESSAGE = "this backward pass runs through weights that a step has updated since the forward pass, which now raises"


def _call(statement: ast.stmt, method: str) -> ast.Call | None:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return value if isinstance(value, ast.Call) and syntax.method_name(value) == method else None


def _assigned(statement: ast.stmt) -> set[str]:
    return {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def _live_inputs(node: ast.AST, facts: Facts) -> set[str]:
    """The variables through which a graph reaches this code."""
    reads = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    cut = ("data", "detach", "size", "shape")
    return {
        n.id
        for n in reads
        if facts[n].may_be_tensor and facts[n].history is not False and getattr(facts.parents[n], "attr", "") not in cut
    }


def _sources(loss: ast.expr, statements: list[ast.stmt], facts: Facts) -> list[ast.stmt]:
    """The statements whose graphs lead to this loss, in order."""
    wanted, found = _live_inputs(loss, facts), []
    for statement in reversed(statements):
        if wanted & _assigned(statement):
            found.append(statement)
            wanted = (wanted - _assigned(statement) if isinstance(statement, ast.Assign) else wanted) | _live_inputs(
                statement, facts
            )
    return found[::-1]


def _calls_in(statements: list[ast.stmt], method: str, facts: Facts) -> list[ast.Call]:
    """Statements that are a call of this method, at any depth. A scheduler's step does not count."""
    found = (_call(inner, method) for s in statements for inner in ast.walk(s) if isinstance(inner, ast.Expr))
    calls = [call for call in found if call and not facts.is_a(syntax.receiver(call), "torch.optim.lr_scheduler")]
    return sorted(calls, key=_place)


def _place(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _before(statement: ast.stmt, facts: Facts) -> list[ast.stmt]:
    """What runs before it in its function: the statements above it, and above each block that it is in."""
    earlier: list[ast.stmt] = []
    for inner in (statement, *facts.ancestors(statement)):
        if isinstance(inner, SCOPES) or not isinstance(inner, ast.stmt):
            break
        block = facts.block(inner)
        earlier[:0] = block[: block.index(inner)]
    return earlier


def _after_a_step(node: ast.Call, facts: Facts) -> list[ast.stmt]:
    """The sources of this loss that were computed before another loss's backward pass and step."""
    earlier = _before(facts.statement(node), facts)
    steps = _calls_in(earlier, "step", facts)
    firsts = [call for call in _calls_in(earlier, "backward", facts) if steps and _place(call) < _place(steps[-1])]
    if not firsts:
        return []
    stale = [
        s
        for s in _sources(syntax.receiver(node), earlier, facts)
        if _place(s) < _place(firsts[-1]) and not _calls_in([s], "backward", facts)
    ]
    upto = [s for s in earlier if _place(s) < _place(firsts[-1])]
    shared = set(stale) & set(_sources(syntax.receiver(firsts[-1]), upto, facts))
    return stale if (shared and _retains(firsts[-1])) or _calls_same_layer(stale, upto, facts) else []


def _retains(call: ast.Call) -> bool:
    return syntax.is_constant(syntax.argument(call, 1, "retain_graph", "retain_variables"), True)


def _kept_for_next_round(node: ast.Call, facts: Facts) -> list[ast.stmt]:
    """The last backward pass of a loop keeps its graph and a step follows: only the next round can want it."""
    statement = facts.statement(node)
    loop = facts.parents[statement]
    if not _retains(node) or not isinstance(loop, ast.For | ast.While):
        return []
    later = loop.body[loop.body.index(statement) + 1 :] if statement in loop.body else []
    if not _calls_in(later, "step", facts) or _calls_in(later, "backward", facts):
        return []
    earlier = _before(statement, facts)
    inside = _sources(syntax.receiver(node), [s for s in earlier if s in loop.body], facts)
    outside = _sources(
        loop.iter if isinstance(loop, ast.For) and not inside else syntax.receiver(node),
        [s for s in earlier if s not in loop.body],
        facts,
    )
    return inside or outside


@rule.on_method("backward")
def keep_old_weights(node: ast.Call, facts: Facts) -> Report | None:
    if facts.era.release >= CHECKED_SINCE or _call(facts.statement(node), "backward") is not node:
        return None
    if facts.words.count_in_file(".backward(") == 1 and not _retains(node):
        return None
    stale = _after_a_step(node, facts) or _kept_for_next_round(node, facts)
    if not stale:
        return None
    builds = facts.effects.with_blocks(facts.effects.building(facts.scope(node)))
    forward = [s for s in stale if s in builds and not _is_hooked(s)]
    if not forward:
        return None
    if any(isinstance(inner, ast.Yield) for s in forward for inner in ast.walk(s)):
        return manual(node, MESSAGE, "run the forward pass again after the step")
    blocks = [list(run) for _, run in groupby(forward, facts.parents.get)]
    evidence = "the old numbers are wanted, although they came from updated weights"
    return assumed(node, MESSAGE, evidence, *(Enclose(run[0], run[-1], Code(HOOKS)) for run in blocks))


def _is_hooked(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.With) and "saved_tensors_hooks" in ast.unparse(statement.items[0])


def _calls_same_layer(forward: list[ast.stmt], earlier: list[ast.stmt], facts: Facts) -> bool:
    """Both losses were computed before the step, each with its own pass through one network."""

    def layers(statements: list[ast.stmt]) -> set[str]:
        calls = (n for s in statements for n in ast.walk(s) if isinstance(n, ast.Call))
        return {ast.unparse(n.func) for n in calls if facts.is_a(n.func, "torch.nn.") and not facts[n].is_scalar}

    return len(layers(forward)) > 1 and bool(layers(forward) & layers([s for s in earlier if s not in forward]))
