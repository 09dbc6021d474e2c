"""An optimizer step between two backward passes of one graph now raises.

0.3 did not notice the step, so its second pass ran through the updated weights. Reordering the steps would change the
numbers; running the forward pass under `saved_tensors_hooks` switches the check off and keeps them. Those gradients
are not the true ones: if you want those, run the forward pass again after the step.
"""

import ast
from collections.abc import Iterator
from itertools import groupby

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.facts.tree import SCOPES
from torch_migrate.transforms.ruleset.edits import Code, Enclose
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, assumed, manual

_TWO_PASSES = """\
p_fake.mean().backward(retain_graph=True)
critic_optimizer.step()
(-p_fake).mean().backward()"""

rule = Rule(
    "step-between-backwards",
    __doc__,
    example=Example(
        "p_fake = critic(fake)\n" + _TWO_PASSES,
        "with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda t: t):\n"
        "    p_fake = critic(fake)\n" + _TWO_PASSES,
        setup="import torch\ncritic = torch.nn.Linear(3, 1)",
    ),
    errors=(r"needed for gradient computation has been modified by an inplace operation(?!.*output 0 of Relu)",),
    releases=Releases(before=(1, 5)),
)

HOOKS = "with ${torch.autograd.graph.saved_tensors_hooks}(${torch.Tensor}.detach, lambda t: t):"
MESSAGE = "this backward pass runs through weights that a step has updated since the forward pass, which now raises"
_CUT_THE_GRAPH = ("data", "detach", "size", "shape")


@rule.on_method("backward")
def keep_old_weights(node: ast.Call, facts: Facts) -> Report | None:
    if not flow.as_statement(node, facts):
        return None
    if len(facts.words.calls_in_file("backward")) == 1 and not _retains(node):
        return None
    stale = _computed_before_a_step(node, facts) or _kept_for_next_round(node, facts)
    if not stale:
        return None
    building = facts.effects.with_blocks(facts.effects.building(facts.scope(node)))
    forward = [statement for statement in stale if statement in building and not _is_hooked(statement)]
    if not forward:
        return None
    if any(syntax.contains(statement, ast.Yield) for statement in forward):
        return manual(node, MESSAGE, "run the forward pass again after the step")
    runs = [list(run) for _, run in groupby(forward, facts.parents.get)]
    evidence = "the old numbers are wanted, although they came from updated weights"
    return assumed(node, MESSAGE, evidence, *(Enclose(run[0], run[-1], Code(HOOKS)) for run in runs))


def _retains(backward: ast.Call) -> bool:
    return syntax.is_constant(syntax.argument(backward, 1, "retain_graph", "retain_variables"), True)


def _is_hooked(statement: ast.stmt) -> bool:
    match statement:
        case ast.With([ast.withitem(ast.Call(manager)), *_]):
            return syntax.last_name(manager) == "saved_tensors_hooks"
    return False


def _computed_before_a_step(backward: ast.Call, facts: Facts) -> list[ast.stmt]:
    """The sources of this loss that were computed before another loss's backward pass and step."""
    earlier = _run_before(facts.statement(backward), facts)
    steps = _calls_in(earlier, "step", facts)
    if not steps:
        return []
    passes = [call for call in _calls_in(earlier, "backward", facts) if _precedes(call, steps[-1])]
    if not passes:
        return []
    first_pass = passes[-1]
    before_first_pass = [statement for statement in earlier if _precedes(statement, first_pass)]
    stale = [
        statement
        for statement in _sources(syntax.receiver(backward), earlier, facts)
        if statement in before_first_pass and not _calls_in([statement], "backward", facts)
    ]
    shared = set(stale).intersection(_sources(syntax.receiver(first_pass), before_first_pass, facts))
    if shared and _retains(first_pass):
        return stale
    if _calls_same_layer(stale, before_first_pass, facts):
        return stale
    return []


def _calls_same_layer(forward: list[ast.stmt], earlier: list[ast.stmt], facts: Facts) -> bool:
    """Both losses were computed before the step, each with its own pass through one network."""
    layers = _layers_called(forward, facts)
    others = [statement for statement in earlier if statement not in forward]
    return len(layers) > 1 and not layers.isdisjoint(_layers_called(others, facts))


def _layers_called(statements: list[ast.stmt], facts: Facts) -> set[str]:
    """A loss's module does not count: it gives a scalar."""
    layer_calls = (call for call in syntax.find(ast.Call, *statements) if facts.is_a(call.func, "torch.nn."))
    return {ast.unparse(call.func) for call in layer_calls if not facts[call].is_scalar}


def _kept_for_next_round(backward: ast.Call, facts: Facts) -> list[ast.stmt]:
    """The last backward pass of a loop keeps its graph and a step follows: only the next round can want it."""
    statement = facts.statement(backward)
    loop = facts.parents[statement]
    if not _retains(backward) or not isinstance(loop, ast.For | ast.While) or statement not in loop.body:
        return []
    later = flow.statements_after(statement, facts)
    if not _calls_in(later, "step", facts) or _calls_in(later, "backward", facts):
        return []
    loss = syntax.receiver(backward)
    if in_loop := _sources(loss, flow.statements_before(statement, facts), facts):
        return in_loop
    # The losses were computed before the loop, and a `for` takes them from what it iterates over.
    return _sources(loop.iter if isinstance(loop, ast.For) else loss, _run_before(loop, facts), facts)


def _run_before(statement: ast.stmt, facts: Facts) -> list[ast.stmt]:
    """What runs before it in its function: the statements above it, and above each block that it is in."""
    earlier: list[ast.stmt] = []
    for inner in (statement, *facts.ancestors(statement)):
        if isinstance(inner, SCOPES) or not isinstance(inner, ast.stmt):
            break
        earlier = flow.statements_before(inner, facts) + earlier
    return earlier


def _precedes(one: ast.expr | ast.stmt, other: ast.expr | ast.stmt) -> bool:
    return syntax.position(one) < syntax.position(other)


def _calls_in(statements: list[ast.stmt], method: str, facts: Facts) -> list[ast.Call]:
    """Statements that are a call of this method, at any depth. A scheduler's step does not count."""
    found = []
    for call in syntax.find(ast.Call, *statements):
        if syntax.method_name(call) != method or not flow.as_statement(call, facts):
            continue
        if not facts.is_a(syntax.receiver(call), "torch.optim.lr_scheduler"):
            found.append(call)
    return sorted(found, key=syntax.position)


def _sources(loss: ast.expr, statements: list[ast.stmt], facts: Facts) -> list[ast.stmt]:
    """The statements whose graphs lead to this loss, in order."""
    wanted = _live_inputs(loss, facts)
    found: list[ast.stmt] = []
    for statement in reversed(statements):
        assigned = {ast.unparse(place) for place in _places(statement) if not syntax.is_read(place)}
        if wanted.isdisjoint(assigned):
            continue
        found.insert(0, statement)
        if isinstance(statement, ast.Assign):  # Any other statement may keep a part of the earlier value.
            wanted -= assigned
        wanted |= _live_inputs(statement, facts)
    return found


def _live_inputs(node: ast.AST, facts: Facts) -> set[str]:
    """The variables through which a graph reaches this code."""
    found = set()
    for place in filter(syntax.is_read, _places(node)):
        may_have_history = facts[place].may_be_tensor and facts[place].history is not False
        if may_have_history and flow.next_attribute(place, facts) not in _CUT_THE_GRAPH:
            found.add(ast.unparse(place))
    return found


def _places(code: ast.AST) -> Iterator[ast.expr]:
    """Its variables, and their attributes, such as `self.loss`."""
    for node in syntax.find(ast.expr, code):
        if isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)):
            yield node
