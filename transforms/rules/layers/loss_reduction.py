"""`size_average` and `reduce` became one argument, `reduction`.

As arguments they are deprecated. As attributes they are gone: `criterion.size_average = False` is now silently
ignored, so a loss that was summed is averaged.
"""

import ast

from torch_migrate.transforms.domain.classes import is_loss
from torch_migrate.transforms.domain.objects import Class, Instance, Made
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual, note, safe

rule = Rule(
    "loss-reduction",
    __doc__,
    example=("nn.MSELoss(size_average=False)", 'nn.MSELoss(reduction="sum")'),
    errors=(
        r"size_average and reduce args will be deprecated",
        r"object has no attribute 'size_average'",
        r"reduction='elementwise_mean' is deprecated",
    ),
)

# Classes, functions, the number of tensors that the functions take, and the parameters after those.
_SIGNATURES = (
    (
        "L1Loss MSELoss SmoothL1Loss KLDivLoss SoftMarginLoss MultiLabelMarginLoss modules.loss._Loss",
        "l1_loss mse_loss smooth_l1_loss kl_div soft_margin_loss multilabel_margin_loss",
        2,
        "size_average reduce",
    ),
    (
        "BCELoss BCEWithLogitsLoss MultiLabelSoftMarginLoss modules.loss._WeightedLoss",
        "binary_cross_entropy binary_cross_entropy_with_logits multilabel_soft_margin_loss",
        2,
        "weight size_average reduce",
    ),
    ("NLLLoss NLLLoss2d CrossEntropyLoss", "nll_loss cross_entropy", 2, "weight size_average ignore_index reduce"),
    ("PoissonNLLLoss", "poisson_nll_loss", 2, "log_input full size_average eps reduce"),
    ("HingeEmbeddingLoss", "hinge_embedding_loss", 2, "margin size_average reduce"),
    (
        "CosineEmbeddingLoss MarginRankingLoss",
        "cosine_embedding_loss margin_ranking_loss",
        3,
        "margin size_average reduce",
    ),
    ("MultiMarginLoss", "multi_margin_loss", 2, "p margin weight size_average reduce"),
    ("TripletMarginLoss", "triplet_margin_loss", 3, "margin p eps swap size_average reduce"),
)
PARAMETERS = {
    **{f"torch.nn.{name}": rest.split() for names, _, _, rest in _SIGNATURES for name in names.split()},
    **{calls.F + name: [""] * count + rest.split() for _, names, count, rest in _SIGNATURES for name in names.split()},
}
MESSAGE = "`size_average` and `reduce` have given way to `reduction`"


def _choose(flag: ast.expr | None, yes: Code, no: Code) -> Code:
    if flag is None or syntax.is_constant(flag, None):
        return yes
    if isinstance(flag, ast.Constant):
        return yes if flag.value else no
    return Code("$0 if $1 else $2", yes, flag, no)


def _reduction(average: ast.expr | None, reduce: ast.expr | None) -> Code:
    return _choose(reduce, _choose(average, Code('"mean"'), Code('"sum"')), Code('"none"'))


@calls.on_arguments(rule, *PARAMETERS)
def arguments(given: calls.Given, facts: Facts) -> Report | None:
    node, names = given.node, PARAMETERS[given.name]
    if reduction := given.get(len(names), "reduction"):
        is_old = syntax.is_constant(reduction, "elementwise_mean")
        return safe(reduction, "`elementwise_mean` is now `mean`", Replace(reduction, '"mean"')) if is_old else None
    average, reduce = (given.get(names.index(name), name) for name in ("size_average", "reduce"))
    flags = [flag for flag in (average, reduce) if flag]
    if not flags:
        return None
    # Since 0.4.1 a flag may be None, which means the default and not False.
    if given.has_stars or not (facts.era.legacy or all(isinstance(flag, ast.Constant) for flag in flags)):
        return note(node, f"{MESSAGE}; they still work, with a warning", "pass `reduction` instead")
    first = names.index("size_average")
    later: dict[ast.AST, str] = dict(zip(given.args[first:], names[first:], strict=False))
    code = _reduction(average, reduce)
    added = [] if code.template == '"mean"' and not given.is_partial else [Code("reduction=$0", code)]
    return safe(
        node, MESSAGE, Arguments(node, flags, {arg: name for arg, name in later.items() if arg not in flags}, added)
    )


def _is_torch_loss(ref: object) -> bool:
    if isinstance(ref, Instance):
        return any(base in PARAMETERS for base in ref.cls.outside_bases)
    return isinstance(ref, Made) and is_loss(ref.name)


def _keeps_its_own(cls: Class, name: str) -> bool:
    """The class sets this attribute itself, and reads it."""
    found = (node for own in cls.lineage for node in ast.walk(own.node) if isinstance(node, ast.Attribute))
    return len({type(node.ctx) for node in found if node.attr == name}) > 1


@rule.on_attribute("size_average", "reduce")
def attribute(node: ast.Attribute, facts: Facts) -> Report | None:
    owner, parent = facts[node.value], facts.parents[node]
    is_known = bool(owner.refs) and all(map(_is_torch_loss, owner.refs))
    if any(isinstance(ref, Instance) and _keeps_its_own(ref.cls, node.attr) for ref in owner.refs):
        return None
    if isinstance(node.ctx, ast.Load):
        test = '$0.reduction == "mean"' if node.attr == "size_average" else '$0.reduction != "none"'
        return safe(node, MESSAGE, Replace(node, test, node.value)) if is_known and facts[node].is_unknown else None
    if not facts.era.legacy or not (is_known or (owner.is_unknown and node.attr == "size_average")):
        return None
    message = f"setting `{node.attr}` no longer has any effect"
    if not is_known or not isinstance(parent, ast.Assign) or len(parent.targets) > 1 or _has_both_flags(node, facts):
        return manual(node, message, 'on a loss of torch, set `reduction` to "mean", "sum" or "none"')
    code = _reduction(parent.value, None) if node.attr == "size_average" else _reduction(None, parent.value)
    value = Replace(parent.value, code.template, *code.holes)
    doubt = None if owner.sure else "as far as its origin is known, it is a loss of torch"
    return fix(node, message, doubt, Rename(node, "reduction"), value)


def _has_both_flags(node: ast.Attribute, facts: Facts) -> bool:
    """The other flag is set too, so this one does not decide the reduction alone."""
    other = "reduce" if node.attr == "size_average" else "size_average"
    made = facts.made(node.value)
    if any(
        other in loss.call.keywords or len(loss.call.args) > PARAMETERS.get(loss.name, [other]).index(other)
        for loss in made
    ):
        return True
    return any(isinstance(n, ast.Attribute) and n.attr == other and isinstance(n.ctx, ast.Store) for n in facts.nodes)
