"""`TensorDataset` had two named tensors, and a loader's iterator had a public class.

`data_tensor` and `target_tensor` are now positional, and are read back from `.tensors`. `DataLoaderIter(loader)`
becomes `iter(loader)`.
"""

import ast

from torch_migrate.transforms.domain.objects import Instance
from torch_migrate.transforms.facts import Facts, flow
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.edits import Arguments, Code, DropImport, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, safe

rule = Rule(
    "data-loading",
    __doc__,
    example=("TensorDataset(data_tensor=x, target_tensor=y)", "TensorDataset(x, y)"),
    errors=(
        r"unexpected keyword argument '(data|target)_tensor'",
        r"'TensorDataset' object has no attribute '(data|target)_tensor'",
        r"cannot import name '_?DataLoaderIter'",
    ),
)

DATASET = "torch.utils.data.TensorDataset"
FIELDS = ("data_tensor", "target_tensor")
ITERATORS = ("torch.utils.data.dataloader.DataLoaderIter", "torch.utils.data.dataloader._DataLoaderIter")


@calls.on_arguments(rule, DATASET)
def keywords(given: calls.Given, facts: Facts) -> Report | None:
    named = [value for field in FIELDS if (value := given.get(None, field))]
    message = "`TensorDataset` takes its tensors by position now"
    if not named:
        return None
    if len(given.args) + len(named) != len(FIELDS):
        return manual(given.node, message, "pass the data and then the targets, without keywords")
    return safe(given.node, message, Arguments(given.node, drop=named, add=[Code("$0", value) for value in named]))


@rule.on_attribute(*FIELDS)
def field(node: ast.Attribute, facts: Facts) -> Report | None:
    owners = [ref.cls for ref in facts[node.value].refs if isinstance(ref, Instance)]
    if not facts.is_a(node.value, DATASET) or any(
        cls.member("__getitem__") and not facts[node].is_unknown for cls in owners
    ):
        return None
    message = f"`TensorDataset` has `.tensors` in place of `.{node.attr}`"
    if not isinstance(node.ctx, ast.Load):
        return manual(node, message, "assign the whole pair to `.tensors`")
    return safe(node, message, Replace(node, f"$0.tensors[{FIELDS.index(node.attr)}]", node.value))


@rule.on_name(*ITERATORS)
def iterator(node: ast.AST, facts: Facts) -> Report | None:
    message = "`DataLoaderIter` is gone"
    if isinstance(node, ast.alias):
        mentions = facts.mentions.get(node.asname or node.name, [])
        return safe(node, message, DropImport(node)) if all(flow.is_callee(m, facts) for m in mentions) else None
    return safe(node, message, Replace(node, "${builtins.iter}")) if flow.is_callee(node, facts) else None
