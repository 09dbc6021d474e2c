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
from torch_migrate.transforms.facts.tree import SCOPES, is_cell_break
from torch_migrate.transforms.ruleset.edits import Code, Delete, Enclose, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, manual, safe

rule = Rule(
    "volatile",
    __doc__,
    example=("output = model(Variable(x, volatile=True))", "with torch.no_grad():\n    output = model(x)"),
    errors=(r"volatile was removed and now has no effect", r"CUDA out of memory"),
)

_WRAPPABLE = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return)


@rule.on(ast.Module, ast.FunctionDef, ast.AsyncFunctionDef)
def wrap_consumers(scope: ast.AST, facts: Facts) -> Iterator[Report]:
    candidates = facts.effects.volatile_statements(scope)
    if not facts.era.legacy or not candidates:
        return
    training = facts.effects.with_blocks(facts.effects.training(scope))
    building = facts.effects.with_blocks(facts.effects.building(scope))
    consumers = {
        statement: volatile
        for statement, found in candidates.items()
        if statement not in training and (volatile := _wrappable(statement, found, statement in building, facts))
    }
    done: set[ast.stmt] = set()
    for first in sorted(consumers, key=lambda statement: (statement.lineno, statement.col_offset)):
        if first not in done and not any(outer in done for outer in facts.ancestors(first)):
            run = _run_from(first, consumers, training | building, facts)
            done.update(run)
            yield safe(
                first,
                "this ran without a graph, because its input was volatile",
                Enclose(first, run[-1], _header(consumers[first])),
            )


def _wrappable(statement: ast.stmt, found: list[Volatility | None], builds: bool, facts: Facts) -> Volatility | None:
    """The condition under which it had no graph, if that is the same in every call and it does nothing else."""
    first = found[0]
    if first is None or not all(other and _condition(other) == _condition(first) for other in found):
        return None
    if not isinstance(statement, _WRAPPABLE) or _suspends(statement):
        return None
    if builds and not _result_is_volatile(statement, facts):
        return None
    if first.when is When.ALWAYS and _is_trained_on(first, facts.scope(statement), facts):
        return None
    return first if first.test is None or first.test in facts.parents else None


def _is_trained_on(volatile: Volatility, scope: ast.AST, facts: Facts) -> bool:
    """0.3 refused `backward()` on volatile data, so somewhere that cannot be seen it must have stopped being so."""
    losses = (
        facts[syntax.receiver(n)]
        for n in ast.walk(scope)
        if isinstance(n, ast.Call) and syntax.method_name(n) == "backward"
    )
    return any(loss.volatile and set(loss.volatile.sources) & set(volatile.sources) for loss in losses)


def _result_is_volatile(statement: ast.stmt, facts: Facts) -> bool:
    value = getattr(statement, "value", None)
    return value is not None and facts[value].volatile is not None


def _condition(volatile: Volatility) -> tuple[object, ...]:
    return volatile.when, volatile.test and ast.unparse(volatile.test), volatile.negated


def _suspends(statement: ast.stmt) -> bool:
    """Grad mode must not be left switched off across it."""
    return any(
        isinstance(inner, (ast.Yield, ast.YieldFrom, ast.Await, ast.ClassDef, *SCOPES[:2])) or is_cell_break(inner)
        for inner in ast.walk(statement)
    )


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
    match volatile.test:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as sign], [right]) if not volatile.negated:
            return Code(
                f"with ${{torch.set_grad_enabled}}($0 {'!=' if isinstance(sign, ast.Eq) else '=='} $1):", left, right
            )
    return Code(f"with ${{torch.set_grad_enabled}}({'' if volatile.negated else 'not '}$0):", volatile.test)


@rule.on_attribute("volatile")
def flag(node: ast.Attribute, facts: Facts) -> Report | None:
    if not facts[node.value].may_be_tensor or not facts.mentions_torch or not _is_torchs(node, facts):
        return None
    if isinstance(node.ctx, ast.Load):
        evidence = "volatile data is now computed under `no_grad`"
        edit = Replace(node, "not ${torch.is_grad_enabled}()" if facts.era.legacy else "False")
        return assumed(node, "`.volatile` is always False now", evidence, edit)
    statement = facts.statement(node)
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1 or statement.targets[0] is not node:
        return manual(node, "setting `.volatile` does nothing now", "use `x = x.detach()`, or `torch.no_grad()`")
    if not facts.era.legacy:
        return safe(node, "setting `.volatile` has done nothing since 0.4", Delete(statement))
    if isinstance(statement.value, ast.Constant) and syntax.is_repeatable(node.value):
        message = (
            "nothing computed from this had a gradient"
            if statement.value.value
            else "this let a value without history into a graph"
        )
        edit = Replace(statement, "$0 = $0.detach()", node.value)
        if statement.value.value or facts[node.value].volatile:
            return safe(node, message, edit)
        return assumed(node, message, "0.3 allowed this only on a Variable without history", edit)
    return manual(node, "setting `.volatile` does nothing now", "run what uses it under `torch.set_grad_enabled(...)`")


def _is_torchs(node: ast.Attribute, facts: Facts) -> bool:
    """An unknown object's `.volatile` is torch's, unless it is an option or a class of the project has one."""
    if facts[node.value].is_tensor or facts[node.value].variable:
        return True
    own = facts.project.sets_attribute("volatile")
    return not own and isinstance(node.ctx, ast.Store)
