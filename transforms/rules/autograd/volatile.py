"""`volatile=True` is ignored now, so evaluation builds a graph and can run out of memory.

Volatility followed the data, not the scope. The statements in which that data meets trainable parameters are put under
`torch.no_grad()`, or `torch.set_grad_enabled(...)` where the flag was an expression, in the caller if need be.
A statement that also trains is never wrapped. `x.volatile = False`, which let a target into a loss without a gradient,
becomes `x = x.detach()`, so the numbers hold whatever is wrapped.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import Volatility, When
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.tree import is_cell_break
from torch_migrate.transforms.ruleset.edits import Code, Delete, Enclose, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, fix, manual, safe

rule = Rule(
    "volatile",
    __doc__,
    example=Example(
        "output = model(Variable(x, volatile=True))",
        "with torch.no_grad():\n    output = model(x)",
        setup="import torch\nfrom torch.autograd import Variable\nmodel = torch.nn.Linear(3, 2)",
    ),
    errors=(r"volatile was removed and now has no effect", r"CUDA out of memory"),
)

_WRAPPABLE = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return)
# Grad mode must not be left switched off across these, nor be thought to hold inside them.
_SUSPENDING = (ast.Yield, ast.YieldFrom, ast.Await, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


@rule.on(ast.Module, ast.FunctionDef, ast.AsyncFunctionDef)
def wrap_consumers(scope: ast.AST, facts: Facts) -> Iterator[Report]:
    if not facts.era.legacy:
        return
    candidates = facts.effects.volatile_statements(scope)
    if not candidates:
        return
    training = facts.effects.with_blocks(facts.effects.training(scope))
    building = facts.effects.with_blocks(facts.effects.building(scope))
    consumers: dict[ast.stmt, Volatility] = {}
    for statement, in_each_call in candidates.items():
        volatile = _in_every_call(in_each_call)
        if volatile and statement not in training and _can_wrap(statement, volatile, statement in building, facts):
            consumers[statement] = volatile

    done: set[ast.stmt] = set()
    for first in sorted(consumers, key=syntax.position):
        if first in done or any(outer in done for outer in facts.ancestors(first)):
            continue
        run = _run_from(first, consumers, training | building, facts)
        done.update(run)
        edit = Enclose(first, run[-1], _header(consumers[first]))
        is_presumed = any(consumers[each].presumed for each in run if each in consumers)
        doubt = "the input was not a Variable already, which would have been let through" if is_presumed else None
        yield fix(first, "this ran without a graph, because its input was volatile", doubt, edit)


def _in_every_call(in_each_call: list[Volatility | None]) -> Volatility | None:
    """The condition under which a statement had no graph, if that is the same in every call."""
    first = in_each_call[0]
    if first and all(other and _condition(other) == _condition(first) for other in in_each_call):
        return first
    return None


def _can_wrap(statement: ast.stmt, volatile: Volatility, builds_graph: bool, facts: Facts) -> bool:
    """It does nothing that needs a graph, and its condition can be written in this file."""
    if not isinstance(statement, _WRAPPABLE) or _suspends(statement):
        return False
    has_volatile_result = statement.value is not None and facts[statement.value].volatile is not None
    if builds_graph and not has_volatile_result:
        return False
    if volatile.when is When.ALWAYS and _is_trained_on(volatile, facts.scope(statement), facts):
        return False
    return volatile.test is None or volatile.test in facts.parents


def _is_trained_on(volatile: Volatility, scope: ast.AST, facts: Facts) -> bool:
    """0.3 refused `backward()` on volatile data, so somewhere that cannot be seen it must have stopped being so."""
    for call in syntax.find(ast.Call, scope):
        if syntax.method_name(call) != "backward":
            continue
        of_loss = facts[syntax.receiver(call)].volatile
        if of_loss and set(of_loss.sources) & set(volatile.sources):
            return True
    return False


def _condition(volatile: Volatility) -> tuple[When, str | None, bool]:
    """In a form that can be compared."""
    test = ast.unparse(volatile.test) if volatile.test else None
    return volatile.when, test, volatile.negated


def _suspends(statement: ast.stmt) -> bool:
    return any(isinstance(inner, _SUSPENDING) or is_cell_break(inner) for inner in ast.walk(statement))


def _run_from(
    first: ast.stmt, consumers: dict[ast.stmt, Volatility], needs_graph: set[ast.stmt], facts: Facts
) -> list[ast.stmt]:
    """Up to the last consumer in this block that can be reached without passing anything that needs a graph."""
    block = facts.block(first)
    start = end = block.index(first)
    for place in range(start + 1, len(block)):
        statement = block[place]
        inside = [other for other in consumers if other is statement or statement in facts.ancestors(other)]
        if any(_condition(consumers[other]) != _condition(consumers[first]) for other in inside):
            break
        if statement not in consumers and (statement in needs_graph or _suspends(statement)):
            break
        if inside:
            end = place
    return block[start : end + 1]


def _header(volatile: Volatility) -> Code:
    if volatile.when is When.ALWAYS or volatile.test is None:
        return Code("with ${torch.no_grad}():")
    if volatile.negated:
        return Code("with ${torch.set_grad_enabled}($0):", volatile.test)
    match volatile.test:
        case ast.Compare(left, [ast.Eq()], [right]):
            return Code("with ${torch.set_grad_enabled}($0 != $1):", left, right)
        case ast.Compare(left, [ast.NotEq()], [right]):
            return Code("with ${torch.set_grad_enabled}($0 == $1):", left, right)
    return Code("with ${torch.set_grad_enabled}(not $0):", volatile.test)


@rule.on_attribute("volatile")
def flag(node: ast.Attribute, facts: Facts) -> Report | None:
    if not facts[node.value].may_be_tensor or not facts.mentions_torch or not _is_torchs(node, facts):
        return None
    if not syntax.is_read(node):
        return _flag_set(node, facts)
    edit = Replace(node, "not ${torch.is_grad_enabled}()" if facts.era.legacy else "False")
    return assumed(node, "`.volatile` is always False now", "volatile data is now computed under `no_grad`", edit)


def _flag_set(node: ast.Attribute, facts: Facts) -> Report:
    ignored = "setting `.volatile` does nothing now"
    statement = facts.statement(node)
    if not isinstance(statement, ast.Assign) or statement.targets != [node]:
        return manual(node, ignored, "use `x = x.detach()`, or `torch.no_grad()`")
    if not facts.era.legacy:
        return safe(node, "setting `.volatile` has done nothing since 0.4", Delete(statement))
    if not isinstance(statement.value, ast.Constant) or not syntax.is_repeatable(node.value):
        return manual(node, ignored, "run what uses it under `torch.set_grad_enabled(...)`")
    edit = Replace(statement, "$0 = $0.detach()", node.value)
    if statement.value.value:
        return safe(node, "nothing computed from this had a gradient", edit)
    doubt = None if facts[node.value].volatile else "0.3 allowed this only on a Variable without history"
    return fix(node, "this let a value without history into a graph", doubt, edit)


def _is_torchs(node: ast.Attribute, facts: Facts) -> bool:
    """An unknown object's `.volatile` is torch's, unless it is an option or a class of the project has one."""
    if facts[node.value].is_tensor or facts[node.value].variable:
        return True
    return isinstance(node.ctx, ast.Store) and not facts.project.sets_attribute("volatile")
