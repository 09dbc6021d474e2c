"""Results that differ only at the edges, where the old ones are rarely wanted back.

Binary cross-entropy added 1e-12 before the logarithm and now clamps it at -100, so a saturated prediction costs 100 and
not 27.6. A batch whose targets are all ignored gave a loss of 0, and gives NaN. `cosine_similarity` applies `eps` to
each norm and not to their product. `torch.max(a, b)` splits the gradient of a tie. InstanceNorm no longer keeps running
statistics, which it never used, so old checkpoints have keys too many. A loader's workers shared NumPy's seed, and so
repeated their augmentations. `unique` was not sorted. Each is a note.
"""

import ast

from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Releases, Report, Rule, note

rule = Rule(
    "edge-cases",
    __doc__,
    example=Example("nn.BCELoss()", setup="import torch.nn as nn"),
    errors=(r"Unexpected running stats buffer\(s\)",),
    releases=LEGACY_ONLY,
)

IGNORE_INDEX_AT = {"torch.nn.NLLLoss": 2, "torch.nn.CrossEntropyLoss": 2, F + "nll_loss": 4, F + "cross_entropy": 4}


@rule.only_for(Releases(before=(1, 5)))
@rule.on_name("torch.nn.BCELoss", F + "binary_cross_entropy")
def saturated(node: ast.AST, facts: Facts) -> Report | None:
    if flow.is_written_out(node, facts):
        return note(node, "a prediction of exactly 0 or 1 cost at most 27.6, and now costs 100")
    return None


@rule.only_for(Releases(before=(1, 12)))
@rule.on_name("torch.nn.CosineSimilarity", F + "cosine_similarity")
def near_zero(node: ast.AST, facts: Facts) -> Report | None:
    message = "`eps` bounded the product of the norms, and now bounds each: vectors near zero give other results"
    return note(node, message) if flow.is_written_out(node, facts) else None


@rule.only_for(Releases(before=(1, 9)))
@calls.on_arguments(rule, "torch.utils.data.DataLoader")
def workers(given: Given, facts: Facts) -> Report | None:
    dataset, count = given.get(0, "dataset"), given.get(5, "num_workers")
    if dataset is None or count is None or facts[count].integer == 0 or given.get(None, "worker_init_fn"):
        return None
    if not any(map(_draws_with_numpy, facts.classes(dataset))):
        return None
    return note(given.node, "all workers drew the same from `np.random` in every epoch; now each has its own seed")


def _draws_with_numpy(dataset: Class) -> bool:
    attributes = syntax.find(ast.Attribute, *(cls.node for cls in dataset.lineage))
    return any(ast.unparse(node) in ("np.random", "numpy.random") for node in attributes)


@rule.only_for(Releases(before=(1, 11)))
@calls.on_arguments(rule, *IGNORE_INDEX_AT)
def all_ignored(given: Given, facts: Facts) -> Report | None:
    position = IGNORE_INDEX_AT[given.name]
    if not given.get(position, "ignore_index"):
        return None
    average = given.get(position - 1, "size_average")
    reduction = given.get(None, "reduction")
    if (average and facts[average].truth is False) or syntax.is_constant(reduction, "sum", "none"):
        return None  # A sum of nothing is still 0.
    return note(given.node, "a batch whose targets are all ignored gave 0, and now gives NaN", "skip such batches")


@rule.only_for(Releases(before=(1, 10)))
@rule.on_call("torch.max", "torch.min")
def ties(node: ast.Call, facts: Facts) -> Report | None:
    sides = [facts[arg] for arg in node.args]
    if len(sides) == 2 and all(side.is_tensor for side in sides) and any(side.history for side in sides):
        return note(node, "where the two are equal, one got the whole gradient; now each gets half")
    return None


@rule.only_for(Releases(since=(0, 4), before=(1, 1)))
@rule.on_call("torch.unique")
@rule.on_method("unique")
def unsorted(node: ast.Call, facts: Facts) -> Report | None:
    is_torchs = facts.callee(node) == "torch.unique" or operations.is_tensor_method(node, facts)
    if is_torchs and len(operations.operands(node, facts)) == 1 and not syntax.argument(node, None, "sorted"):
        return note(node, "these came in no particular order, and are now sorted")
    return None


@rule.on_name(*(f"torch.nn.InstanceNorm{rank}d" for rank in (1, 2, 3)))
def running_statistics(node: ast.AST, facts: Facts) -> Report | None:
    if not flow.is_written_out(node, facts) or not facts.words.in_group("load_state_dict"):
        return None
    return note(
        node,
        "checkpoints from 0.3 hold running statistics for this layer, which `load_state_dict` now refuses",
        "delete its `running_mean` and `running_var` keys, as `fix` does for a file that it finds; "
        "`track_running_stats=True` would change the results",
    )
