"""`size_average` and `reduce` became one argument, `reduction`.

As arguments they are deprecated. As attributes they are gone: `criterion.size_average = False` is now silently
ignored, so a loss that was summed is averaged.
"""

import ast

from torch_migrate.transforms.domain.classes import is_loss
from torch_migrate.transforms.domain.objects import Class, Instance, Made
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset import calls, templates
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, manual, note, safe, unless_proved

rule = Rule(
    "loss-reduction",
    __doc__,
    example=Example("nn.MSELoss(size_average=False)", 'nn.MSELoss(reduction="sum")', setup="import torch.nn as nn"),
    errors=(
        r"size_average and reduce args will be deprecated",
        r"object has no attribute 'size_average'",
        r"reduction='elementwise_mean' is deprecated",
    ),
)


def _losses(classes: str, functions: str, settings: str, tensors: str = "input target") -> dict[str, list[str]]:
    """The parameters of each. A function takes its tensors first, and then what the class takes."""
    of_classes = {f"torch.nn.{name}": settings.split() for name in classes.split()}
    return of_classes | {F + name: f"{tensors} {settings}".split() for name in functions.split()}


# The parameters that come before `reduction`.
PARAMETERS = {
    **_losses(
        classes="L1Loss MSELoss SmoothL1Loss KLDivLoss SoftMarginLoss MultiLabelMarginLoss modules.loss._Loss",
        functions="l1_loss mse_loss smooth_l1_loss kl_div soft_margin_loss multilabel_margin_loss",
        settings="size_average reduce",
    ),
    **_losses(
        classes="BCELoss BCEWithLogitsLoss MultiLabelSoftMarginLoss modules.loss._WeightedLoss",
        functions="binary_cross_entropy binary_cross_entropy_with_logits multilabel_soft_margin_loss",
        settings="weight size_average reduce",
    ),
    **_losses(
        classes="NLLLoss NLLLoss2d CrossEntropyLoss",
        functions="nll_loss cross_entropy",
        settings="weight size_average ignore_index reduce",
    ),
    **_losses("PoissonNLLLoss", "poisson_nll_loss", settings="log_input full size_average eps reduce"),
    **_losses("HingeEmbeddingLoss", "hinge_embedding_loss", settings="margin size_average reduce"),
    **_losses("MultiMarginLoss", "multi_margin_loss", settings="p margin weight size_average reduce"),
    **_losses(
        classes="CosineEmbeddingLoss MarginRankingLoss",
        functions="cosine_embedding_loss margin_ranking_loss",
        settings="margin size_average reduce",
        tensors="input1 input2 target",
    ),
    **_losses(
        classes="TripletMarginLoss",
        functions="triplet_margin_loss",
        settings="margin p eps swap size_average reduce",
        tensors="anchor positive negative",
    ),
}
MESSAGE = "`size_average` and `reduce` have given way to `reduction`"
MEAN, SUM, NONE = Code('"mean"'), Code('"sum"'), Code('"none"')


def _choose(flag: ast.expr | None, on: Code, off: Code) -> Code:
    """For a flag that is on by default."""
    if flag is None or syntax.is_constant(flag, None):
        return on
    if isinstance(flag, ast.Constant):
        if flag.value:
            return on
        return off
    return Code("$0 if $1 else $2", on, flag, off)


def _reduction(size_average: ast.expr | None = None, reduce: ast.expr | None = None) -> Code:
    return _choose(reduce, on=_choose(size_average, on=MEAN, off=SUM), off=NONE)


@calls.on_arguments(rule, *PARAMETERS)
def arguments(given: Given, facts: Facts) -> Report | None:
    node, names = given.node, PARAMETERS[given.name]
    if reduction := given.get(len(names), "reduction"):
        return _old_spelling(reduction)
    first = names.index("size_average")
    size_average, reduce = given.get(first, "size_average"), given.get(names.index("reduce"), "reduce")
    flags = [flag for flag in (size_average, reduce) if flag]
    if not flags:
        return None
    # Since 0.4.1 a flag may be None, which means the default and not False.
    may_be_none = not facts.era.legacy and not all(isinstance(flag, ast.Constant) for flag in flags)
    if given.has_stars or may_be_none:
        return note(node, f"{MESSAGE}; they still work, with a warning", "pass `reduction` instead")
    later = zip(given.args[first:], names[first:], strict=False)
    displaced: dict[ast.AST, str] = {value: name for value, name in later if value not in flags}
    code = _reduction(size_average, reduce)
    added = []
    if code is not MEAN or given.is_partial:
        added.append(Code("reduction=$0", code))
    return safe(node, MESSAGE, Arguments(node, drop=flags, name=displaced, add=added))


def _old_spelling(reduction: ast.expr) -> Report | None:
    if not syntax.is_constant(reduction, "elementwise_mean"):
        return None
    return safe(reduction, "`elementwise_mean` is now `mean`", Replace(reduction, '"mean"'))


@rule.on_attribute("size_average", "reduce")
def attribute(node: ast.Attribute, facts: Facts) -> Report | None:
    if any(_keeps_its_own(cls, node.attr) for cls in facts.classes(node.value)):
        return None
    if syntax.is_read(node):
        return _read(node, facts)
    if facts.era.legacy:
        return _set(node, facts)
    return None


def _read(node: ast.Attribute, facts: Facts) -> Report | None:
    if not _is_torch_loss(facts[node.value]) or not facts[node].is_unknown:
        return None
    test = '$0.reduction == "mean"' if node.attr == "size_average" else '$0.reduction != "none"'
    return safe(node, MESSAGE, Replace(node, test, node.value))


def _set(node: ast.Attribute, facts: Facts) -> Report | None:
    owner, assignment = facts[node.value], facts.parents[node]
    message = f"setting `{node.attr}` no longer has any effect"
    by_hand = manual(node, message, 'on a loss of torch, set `reduction` to "mean", "sum" or "none"')
    if not _is_torch_loss(owner):
        if owner.is_unknown and node.attr == "size_average":
            return by_hand
        return None
    if not isinstance(assignment, ast.Assign) or len(assignment.targets) > 1 or _has_both_flags(node, facts):
        return by_hand
    flag = assignment.value
    code = _reduction(size_average=flag) if node.attr == "size_average" else _reduction(reduce=flag)
    doubt = unless_proved(owner, "it is a loss of torch")
    return fix(node, message, doubt, Rename(node, "reduction"), templates.replace(flag, code))


def _is_torch_loss(value: Value) -> bool:
    for ref in value.refs:
        is_subclass = isinstance(ref, Instance) and any(base in PARAMETERS for base in ref.cls.outside_bases)
        if not is_subclass and not (isinstance(ref, Made) and is_loss(ref.name)):
            return False
    return bool(value.refs)


def _keeps_its_own(cls: Class, name: str) -> bool:
    """The class sets this attribute itself, and reads it."""
    attributes = syntax.find(ast.Attribute, *(own.node for own in cls.lineage))
    return len({type(node.ctx) for node in attributes if node.attr == name}) > 1


def _has_both_flags(node: ast.Attribute, facts: Facts) -> bool:
    """The other flag is set too, so this one does not decide the reduction alone."""
    other = "reduce" if node.attr == "size_average" else "size_average"
    if any(_may_be_given(loss, other) for loss in facts.made(node.value)):
        return True
    attributes = syntax.find(ast.Attribute, facts.tree)
    return any(found.attr == other and isinstance(found.ctx, ast.Store) for found in attributes)


def _may_be_given(loss: Made, flag: str) -> bool:
    if flag in loss.call.keywords:
        return True
    if loss.name not in PARAMETERS:
        return bool(loss.call.args)
    return len(loss.call.args) > PARAMETERS[loss.name].index(flag)
