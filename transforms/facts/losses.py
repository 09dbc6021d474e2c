"""Which losses a call may be, whether it names one directly or is given one as a value."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Bound, Made
from torch_migrate.transforms.facts.facts import Facts


def _both(functions: str, classes: str) -> frozenset[str]:
    return frozenset(
        [
            *(f"torch.nn.functional.{name}" for name in functions.split()),
            *(f"torch.nn.{name}" for name in classes.split()),
        ]
    )


CLASSIFYING = _both("nll_loss cross_entropy multi_margin_loss", "NLLLoss NLLLoss2d CrossEntropyLoss MultiMarginLoss")
# In 0.3 these paired their arguments element by element, whatever the shapes.
PAIRING = _both(
    "mse_loss l1_loss smooth_l1_loss kl_div binary_cross_entropy soft_margin_loss",
    "MSELoss L1Loss SmoothL1Loss KLDivLoss BCELoss SoftMarginLoss",
)


def called(call: ast.Call, facts: Facts) -> set[str]:
    """The dotted name of each thing that may be called here; '' stands for one of the project's own."""
    refs = [ref.target if isinstance(ref, Bound) else ref for ref in facts[call.func].refs]
    return {ref.name if isinstance(ref, Made) else ref if isinstance(ref, str) else "" for ref in refs}


def is_one_of(call: ast.Call, facts: Facts, losses: frozenset[str]) -> bool:
    """It computes one of these losses. Making the loss's module does not count."""
    if not facts[call.func].refs:
        return False
    names = called(call, facts)
    makes = any(isinstance(ref, str) and ".functional." not in ref for ref in facts[call.func].refs)
    return bool(names) and names <= losses and not makes
