"""The multi-label soft margin loss had a term for each class; now it averages them before it reduces.

Its mean is the same, but its sum is smaller by the number of classes, and unreduced it has lost a dimension. Where it
may not be a mean, it becomes binary cross-entropy with logits, which is what it computed.
"""

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual, safe

rule = Rule(
    "multilabel-loss",
    __doc__,
    example=Example(
        "nn.MultiLabelSoftMarginLoss(size_average=False)",
        'nn.BCEWithLogitsLoss(reduction="sum")',
        setup="import torch.nn as nn",
    ),
    releases=Releases(before=(1, 0)),
)

SUCCESSORS = {
    "torch.nn.MultiLabelSoftMarginLoss": "torch.nn.BCEWithLogitsLoss",
    F + "multilabel_soft_margin_loss": F + "binary_cross_entropy_with_logits",
}
MESSAGE = "this loss had a term for each class, and now averages over the classes"


@calls.on_arguments(rule, *SUCCESSORS)
def keep_each_class(given: Given, facts: Facts) -> Report | None:
    if _is_mean(given, facts):
        return None
    named = given.node.args[0] if given.is_partial else given.node.func
    successor = SUCCESSORS[given.name]
    if facts.name(named) != given.name or not flow.is_written_out(named, facts):
        return manual(given.node, MESSAGE, f"use `{successor}`, which takes the same arguments")
    return safe(given.node, MESSAGE, Replace(named, f"${{{successor}}}"))


def _is_mean(given: Given, facts: Facts) -> bool:
    first = 3 if given.name.startswith(F) else 1
    flags = given.get(first, "size_average"), given.get(first + 1, "reduce")
    if given.has_stars or any(flag and facts[flag].truth is not True for flag in flags):
        return False
    reduction = given.get(first + 2, "reduction")
    return reduction is None or syntax.is_constant(reduction, "elementwise_mean")
