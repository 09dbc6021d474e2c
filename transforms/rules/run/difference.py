"""With `--run`: the first place at which the migrated code departs from the old.

That is an expression whose value differs, or one that crashes. The rewrites that could be right there are tried one
after the other, and one is kept only if the run then gets past the place: an operand is given the form that it had (a
Python number, a vector of one element, bytes, its dtype), the cure for a known error is applied, or another rule's edit
is left out. If none helps, the finding is manual, and has the old and the new value. Where the old code itself crashes
on labels or indices that are not long, the cast goes to both sides of the comparison.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.facts.run import DIFFERENCE_RULE, Fault
from torch_migrate.transforms.rules.run import _cures, _forms
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual, note

rule = Rule(
    DIFFERENCE_RULE,
    __doc__,
    example=Example(
        "loss = F.kl_div(scores, weights, reduction='sum')",
        "loss = F.kl_div(scores, weights.clamp(min=0), reduction='sum')",
        setup="""
            import torch
            import torch.nn.functional as F
            scores, weights = torch.tensor([-1.0, -2.0]), torch.tensor([0.5, -0.1])
            ...
            print(loss.item())
        """,
        release=(1, 4),
        needs_run=True,
    ),
)

BY_HAND = "port it by hand, and check that with `torch-migrate verify`"


@rule.on(ast.Module)
def faults(_: ast.Module, facts: Facts) -> Iterator[Report]:
    for node, fault in facts.run.faults():
        attempts = list(_attempts(node, fault, facts))
        if fault.attempt is not None and fault.attempt < len(attempts):
            yield attempts[fault.attempt]
        elif not fault.is_old:  # The old code may crash for any reason, and need not be mended.
            yield manual(node, fault.description, BY_HAND)


def _attempts(node: ast.expr | ast.stmt, fault: Fault, facts: Facts) -> Iterator[Report]:
    """The likeliest first."""
    rewrites = list(_cures.of(node, fault, facts))
    if not fault.is_old:
        rewrites += _forms.restorations(node, fault, facts)
    for reason, edit in rewrites:
        yield assumed(node, fault.description, f"{reason}, and so the run gets past it", edit)
    if not fault.is_old:
        yield replace(note(node, f"an edit was left out here, since with it {fault.description}"), displaces=True)
