"""Class targets and embedding indices must be `long`.

NumPy gives int32 on Windows and float64 for a list that holds an empty one, and loaders pass that on. `.long()` is
added where such a value comes from a loader or from NumPy and is not known to be long; it does nothing to a tensor
that is. Regression targets are never cast, and nor is anything that could be the soft labels that
`cross_entropy` has taken since 1.10.
"""

import ast

from torch_migrate.transforms.domain.values import FLOATS, INTEGERS, LOADER, NUMPY, Value
from torch_migrate.transforms.facts import Facts, lookups, losses, syntax
from torch_migrate.transforms.ruleset.edits import append
from torch_migrate.transforms.ruleset.rule import Report, Rule, safe

rule = Rule(
    "long-indices",
    __doc__,
    example=("loss = criterion(output, labels)", "loss = criterion(output, labels.long())"),
    errors=(
        r"nll_loss\w*\W* not implemented for '(Int|Float|Double|Short)'",
        r"(?i)expected target dtype to be Long",
        r"'indices' to have (one of the following )?scalar types?:? Long",
        r"(?i)expected (object of )?(scalar )?type (torch\.(cuda\.)?)?Long(Tensor)? but (got|found)",
        r"Expected dtype int64 for index",
    ),
)

SOFT_LABELS_SINCE = (1, 10)


def _may_not_be_long(value: Value, facts: Facts) -> bool:
    if not value.may_be_tensor or value.dtype == "long":
        return False
    # Of code for today's torch that comes with no sign of a fault, nothing is presumed.
    return bool(value.tags & (LOADER | NUMPY)) and (value.dtype is not None or facts.era.release < (2, 0))


@rule.on(ast.Call)
def cast(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args:
        return None
    if (found := lookups.lookup(node, facts)) and found.is_embedding:
        indices = facts[found.indices]
        if _may_not_be_long(indices, facts) and not (indices.dtype == "int" and facts.era.release >= (1, 8)):
            return safe(
                found.indices, "embedding indices must be long, and these may not be", append(found.indices, ".long()")
            )
    elif losses.is_one_of(node, facts, losses.CLASSIFYING) and (target := syntax.argument(node, 1, "target")):
        classes = facts[target]
        if _may_not_be_long(classes, facts) and not _may_be_soft(node, classes, facts):
            return safe(target, "class targets must be long, and these may not be", append(target, ".long()"))
    return None


def _may_be_soft(call: ast.Call, target: Value, facts: Facts) -> bool:
    if target.dtype in INTEGERS or not any("ntropy" in name for name in losses.called(call, facts)):
        return False
    scores = facts[call.args[0]]
    if target.rank is not None and (target.rank == 1 or scores.rank is not None):
        return target.rank == scores.rank
    return facts.era.release >= SOFT_LABELS_SINCE or (target.dtype in FLOATS and not facts.era.legacy)
