"""Class targets and embedding indices must be `long`.

NumPy gives int32 on Windows and float64 for a list that holds an empty one, and loaders pass that on. `.long()` is
added where such a value comes from a loader or from NumPy and is not known to be long; it does nothing to a tensor
that is. In a project that makes long or float tensors as the data happens to be, the input of a layer whose caller is
out of sight counts too. Regression targets are never cast, and nor is anything that could be the soft labels that
`cross_entropy` has taken since 1.10.
"""

import ast

from torch_migrate.transforms.domain.evidence import Cause
from torch_migrate.transforms.domain.objects import Function
from torch_migrate.transforms.domain.values import FLOATS, INTEGERS, LOADER, MAYBE_INTEGER, NUMPY, Value
from torch_migrate.transforms.facts import Facts, assignments, lookups, losses, syntax
from torch_migrate.transforms.ruleset.edits import append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe

rule = Rule(
    "long-indices",
    __doc__,
    example=Example(
        "loss = criterion(output, labels)",
        "loss = criterion(output, labels.long())",
        setup="import torch\ncriterion = torch.nn.CrossEntropyLoss()\nlabels = torch.from_numpy(array)",
    ),
    errors=(
        r"nll_loss\w*\W* not implemented for '(Int|Float|Double|Short)'",
        r"(?i)expected target dtype to be Long",
        r"'indices' to have (one of the following )?scalar types?:? Long",
        r"(?i)expected (object of )?(scalar )?type (torch\.(cuda\.)?)?Long(Tensor)? but (got|found)",
        r"Expected dtype int64 for index",
    ),
)

INT_INDICES_SINCE = (1, 8)  # An embedding takes int32 too.
SOFT_LABELS_SINCE = (1, 10)


@rule.on(ast.Call)
def cast(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args:
        return None
    found = lookups.lookup(node, facts)
    if found and found.is_embedding:
        return _cast_indices(found.indices, facts)
    if losses.is_one_of(node, facts, losses.CLASSIFYING):
        return _cast_target(node, facts)
    return None


def _cast_indices(indices: ast.expr, facts: Facts) -> Report | None:
    if not _may_not_be_long(facts[indices], facts) and not _is_unseen_input(facts[indices], facts):
        return None
    if _is_converted_from_longs(indices, facts):
        return None
    if facts[indices].dtype == "int" and facts.era.release >= INT_INDICES_SINCE:
        return None
    return safe(indices, "embedding indices must be long, and these may not be", append(indices, ".long()"))


def _cast_target(call: ast.Call, facts: Facts) -> Report | None:
    target = syntax.argument(call, 1, "target")
    if target is None or not _may_not_be_long(facts[target], facts) or _may_be_soft(call, facts[target], facts):
        return None
    if _is_converted_from_longs(target, facts):
        return None
    return safe(target, "class targets must be long, and these may not be", append(target, ".long()"))


def _may_not_be_long(value: Value, facts: Facts) -> bool:
    if not value.may_be_tensor or value.dtype == "long" or not value.tags & (LOADER | NUMPY):
        return False
    return value.dtype is not None or not facts.era.modern


def _is_converted_from_longs(node: ast.expr, facts: Facts) -> bool:
    """A function that types a tensor by its data gives a long one for longs, although its result may be either."""
    sources = assignments.all_assigned(node, facts) if isinstance(node, ast.Name) else [node]
    return bool(sources) and all(facts[_unconverted(source, facts)].dtype == "long" for source in sources)


def _unconverted(node: ast.expr, facts: Facts) -> ast.expr:
    """The `x` of `wrap(x)`, where that function of the project is given a tensor or an array, and looks nothing up."""
    match node:
        case ast.Call(ast.Name() as function, [data], []) if facts[data].is_tensor or facts[data].is_array:
            callees = facts[function].refs
            if (
                callees
                and all(map(_only_converts, callees))
                and facts[node].dtype is None
                and facts[node].may_be(MAYBE_INTEGER)
            ):
                return data
    return node


def _only_converts(callee: object) -> bool:
    return isinstance(callee, Function) and not syntax.contains(callee.node, ast.Subscript)


def _is_unseen_input(value: Value, facts: Facts) -> bool:
    """It is given to a layer that no code in sight calls, in a project whose tensors take their dtype from the data."""
    if value.dtype is not None or not value.variable or value.gap is None or value.gap.cause is not Cause.PARAMETER:
        return False
    return facts.project.types_tensors_by_data()


def _may_be_soft(call: ast.Call, target: Value, facts: Facts) -> bool:
    is_cross_entropy = any(name.endswith(("cross_entropy", "CrossEntropyLoss")) for name in losses.called(call, facts))
    if target.dtype in INTEGERS or not is_cross_entropy:
        return False
    scores = facts[call.args[0]]
    if target.rank is not None and (target.rank == 1 or scores.rank is not None):
        return target.rank == scores.rank
    return facts.era.release >= SOFT_LABELS_SINCE or (target.dtype in FLOATS and not facts.era.legacy)
