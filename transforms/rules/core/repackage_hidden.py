"""`Variable(h.data)` cut a hidden state from its history; `h.detach()` does that now.

The `type(h) == Variable` beside it, which is never true now and sends a tensor down the branch for tuples, is the
business of `type-test`.
"""

import ast

from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.facts import Facts, variables
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe

rule = Rule(
    "repackage-hidden",
    __doc__,
    example=Example(
        "hidden = Variable(hidden.data)", "hidden = hidden.detach()", setup="from torch.autograd import Variable"
    ),
)


@rule.on_call(VARIABLE)
def detach(node: ast.Call, facts: Facts) -> Report | None:
    hidden = variables.repackaged(node, facts)
    if hidden is None:
        return None
    return safe(node, "this cuts a Variable from its history", Replace(node, "$0.detach()", hidden))
