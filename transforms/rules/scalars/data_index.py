"""`x.data[0]` was the number in a loss, the first element of a vector, or the first row of a matrix.

It becomes `x.item()`, `x[0].item()` or `x.detach()[0]`, by the rank of `x`. Where the rank is unknown, how the result
is used decides: a loss gets `.item()`, which raises if the guess is wrong, and any other number gets
`.flatten()[0].item()`, which suits a scalar and a vector alike. The same goes for `[0]` on a loss that has been through
`.numpy()` or `.tolist()`, or added to a running total. `float(loss)`, which warns now, becomes `loss.item()` too.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import POSSIBLE, holds_graph
from torch_migrate.transforms.facts import Facts, elements, flow, syntax, uses
from torch_migrate.transforms.facts.elements import Meaning
from torch_migrate.transforms.ruleset.edits import Replace, append
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, fix, manual, safe

rule = Rule(
    "data-index",
    __doc__,
    example=Example(
        "total += loss.data[0]", "total += loss.item()", setup="import torch\nloss = torch.nn.MSELoss()(output, target)"
    ),
    errors=(
        r"invalid index of a 0-dim tensor",
        r"too many indices for (array: array is 0-dimensional|tensor of dimension 0)",
    ),
)

NO_DIMENSION = "a scalar has no dimension to index now"
WAS_A_NUMBER = "this was a Python number, and is now a 0-d tensor"
# The message, and what the whole expression becomes. `$0` is the tensor.
REWRITES = {
    Meaning.SCALAR_NUMBER: (NO_DIMENSION, "$0.item()"),
    Meaning.SCALAR_ITSELF: (NO_DIMENSION, "$0"),
    Meaning.FIRST_NUMBER: (NO_DIMENSION, "$0.flatten()[0].item()"),
    Meaning.ONLY_OF_VECTOR: (WAS_A_NUMBER, "$0.item()"),
    Meaning.FIRST_OF_VECTOR: (WAS_A_NUMBER, "$0[0].item()"),
    Meaning.FIRST_OF_SQUEEZED: (WAS_A_NUMBER, "$0.view(-1)[0].item()"),
}
_NUMBERS = (Meaning.SCALAR_NUMBER, Meaning.FIRST_NUMBER)


@rule.on(ast.Subscript)
def first_element(node: ast.Subscript, facts: Facts) -> Report | None:
    reading = elements.first(node, facts)
    if reading is None:
        return _first_of_element(node, facts)
    meaning, tensor, evidence = reading
    if meaning is Meaning.NUMBER_OR_ROW:
        help = "write `.item()` for a loss, `[0].item()` for a vector or `.detach()[0]` for a matrix"
        return manual(node, "this was a number if the tensor has one dimension, and a row if it has more", help)
    if meaning is Meaning.ROW:
        return fix(node, "`.data` is a view without history", evidence, Replace(node.value, "$0.detach()", tensor))
    if meaning is Meaning.NUMPY_SCALAR:
        return fix(node, NO_DIMENSION, evidence, Replace(node, "$0[()]", node.value))
    message, template = REWRITES[meaning]
    return fix(node, message, evidence, Replace(node, template, tensor))


def _first_of_element(node: ast.Subscript, facts: Facts) -> Report | None:
    """`best[0]` after `best = indices[1]`. An element of a Variable had shape (1,), and so had its own first."""
    if not facts.era.legacy or not syntax.is_constant(node.slice, 0) or not syntax.is_read(node):
        return None
    value = facts[node.value]
    if not isinstance(node.value, ast.Name) or not value.is_tensor or not value.variable or value.rank is not None:
        return None
    if not any(_is_element(origin, facts) for origin in flow.definitions(node.value, facts)):
        return None
    if not _gives_a_number_nearby(node.value, facts):
        return None
    evidence = "its `.data[0]` is used as a number, so it has at most one dimension"
    return fix(node, NO_DIMENSION, evidence, Replace(node, "$0.flatten()[:1]", node.value))


def _is_element(node: ast.expr, facts: Facts) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_element(node.body, facts) or _is_element(node.orelse, facts)
    return isinstance(node, ast.Subscript) and facts[node.value].is_tensor and facts[node.slice].is_number


def _gives_a_number_nearby(name: ast.Name, facts: Facts) -> bool:
    """Another read of the same value is `name.data[0]`, and that was a number."""
    origins = flow.definitions(name, facts)
    for mention in facts.mentions[name.id]:
        indexing = flow.indexing_of(facts.parents[mention], facts)
        if indexing is None or flow.next_attribute(mention, facts) != "data":
            continue
        reading = elements.first(indexing, facts)
        if reading and reading.meaning in _NUMBERS and flow.definitions(mention, facts) == origins:
            return True
    return False


@rule.on(ast.Call, ast.BinOp)
@rule.only_for(LEGACY_ONLY)
def converted(node: ast.Call | ast.BinOp, facts: Facts) -> Iterator[Report]:
    operands = node.args if isinstance(node, ast.Call) else syntax.parts(node.right)
    for operand in operands:
        value = facts[operand]
        if not value.is_tensor or not holds_graph(value) or not uses.is_made_a_float(operand, facts):
            continue
        if value.evidence is POSSIBLE or facts.effects.is_graphless(node):
            continue
        edit = (
            Replace(node, "$0.item()", operand)
            if facts.callee(node) == "builtins.float"
            else append(operand, ".item()")
        )
        yield safe(operand, "making a float of a tensor with history now warns", edit)
