"""`TensorDataset` had two named tensors, and a loader's iterator had a public class.

`data_tensor` and `target_tensor` are now positional, and are read back from `.tensors`. `DataLoaderIter(loader)`
becomes `iter(loader)`. Until 1.3 a loader could be given another `dataset`, while its sampler kept the old length; that
is done through `vars`, which the loader does not check.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments, Code, DropImport, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual, safe

rule = Rule(
    "data-loading",
    __doc__,
    example=Example(
        "TensorDataset(data_tensor=x, target_tensor=y)",
        "TensorDataset(x, y)",
        setup="from torch.utils.data import TensorDataset",
    ),
    errors=(
        r"unexpected keyword argument '(data|target)_tensor'",
        r"'TensorDataset' object has no attribute '(data|target)_tensor'",
        r"cannot import name '_?DataLoaderIter'",
        r"attribute should not be set after \w+ is initialized",
    ),
)

DATASET = "torch.utils.data.TensorDataset"
FIELDS = ("data_tensor", "target_tensor")
ITERATORS = ("torch.utils.data.dataloader.DataLoaderIter", "torch.utils.data.dataloader._DataLoaderIter")


@calls.on_arguments(rule, DATASET)
def keywords(given: Given, facts: Facts) -> Report | None:
    named = [value for field in FIELDS if (value := given.get(None, field))]
    if not named:
        return None
    message = "`TensorDataset` takes its tensors by position now"
    if len(given.args) + len(named) != len(FIELDS):
        return manual(given.node, message, "pass the data and then the targets, without keywords")
    return safe(given.node, message, Arguments(given.node, drop=named, add=[Code("$0", value) for value in named]))


@rule.on_attribute(*FIELDS)
def field(node: ast.Attribute, facts: Facts) -> Report | None:
    if not facts.is_a(node.value, DATASET):
        return None
    if facts.has_own(node.value, "__getitem__") and not facts[node].is_unknown:
        return None  # A subclass that sets the field itself, and serves its items from there.
    message = f"`TensorDataset` has `.tensors` in place of `.{node.attr}`"
    if not syntax.is_read(node):
        return manual(node, message, "assign the whole pair to `.tensors`")
    return safe(node, message, Replace(node, f"$0.tensors[{FIELDS.index(node.attr)}]", node.value))


@rule.on_name(*ITERATORS)
def iterator(node: ast.AST, facts: Facts) -> Report | None:
    message = "`DataLoaderIter` is gone"
    if isinstance(node, ast.alias) and flow.is_imported_to_be_called(node, facts):
        return safe(node, message, DropImport(node))
    if flow.is_callee(node, facts):
        return safe(node, message, Replace(node, "${builtins.iter}"))
    return None  # The rule `torch-removed` reports the other uses.


@rule.only_for(Releases(before=(1, 3)))
@rule.on_attribute("dataset", "batch_size", "sampler", "batch_sampler", "drop_last")
def setting(node: ast.Attribute, facts: Facts) -> Report | None:
    if not isinstance(node.ctx, ast.Store) or not facts.made(node.value):
        return None
    if not facts.is_a(node.value, "torch.utils.data.DataLoader"):
        return None
    message = f"a loader's `{node.attr}` can no longer be set"
    return safe(node, message, Replace(node, f'vars($0)["{node.attr}"]', node.value))
