"""Which losses a call may be, whether it names one directly or is given one as a value."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Bound, Made
from torch_migrate.transforms.facts import Facts


def _dotted(functions: str, classes: str) -> frozenset[str]:
    found = {f"torch.nn.functional.{name}" for name in functions.split()}
    return frozenset(found | {f"torch.nn.{name}" for name in classes.split()})


CLASSIFYING = _dotted("nll_loss cross_entropy multi_margin_loss", "NLLLoss NLLLoss2d CrossEntropyLoss MultiMarginLoss")
# In 0.3 these paired their arguments element by element, whatever the shapes.
PAIRING = _dotted(
    "mse_loss l1_loss smooth_l1_loss kl_div binary_cross_entropy soft_margin_loss hinge_embedding_loss"
    " multilabel_soft_margin_loss",
    "MSELoss L1Loss SmoothL1Loss KLDivLoss BCELoss SoftMarginLoss HingeEmbeddingLoss MultiLabelSoftMarginLoss",
)
BINARY = _dotted("binary_cross_entropy", "BCELoss")  # It went on pairing them until 1.7.
# Given a target that needed a gradient, these were plain arithmetic, which broadcast. The layers refused such a target.
ARITHMETIC = _dotted("mse_loss l1_loss", "")
RANKING = _dotted("margin_ranking_loss", "MarginRankingLoss")
COSINE = _dotted("cosine_embedding_loss", "CosineEmbeddingLoss")


def called(call: ast.Call, facts: Facts) -> set[str]:
    """The dotted name of each thing that may be called here; '' stands for one of the project's own."""
    return {_outside_name(ref) for ref in facts[call.func].refs}


def _outside_name(ref: object) -> str:
    if isinstance(ref, Bound):
        ref = ref.target
    if isinstance(ref, Made):
        return ref.name
    return ref if isinstance(ref, str) else ""


def is_one_of(call: ast.Call, facts: Facts, losses: frozenset[str]) -> bool:
    """It computes one of these losses. Making the loss's module does not count."""
    refs = facts[call.func].refs
    if not refs or _outside_name(refs[0]) not in losses or not called(call, facts) <= losses:  # The first is quick.
        return False
    return not any(isinstance(ref, str) and ".functional." not in ref for ref in refs)
