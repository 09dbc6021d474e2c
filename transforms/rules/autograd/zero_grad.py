"""`zero_grad()` filled gradients with zeros; now it sets them to None.

An optimizer skips a parameter whose gradient is None, so momentum and weight decay no longer move one that sat a step
out, and code that reads `.grad` afterwards fails. The old behaviour is written out, except for plain SGD in a project
that never reads `.grad`, where it makes no difference.
"""

import ast

from torch_migrate.transforms.domain.objects import Made
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, fix, note

rule = Rule(
    "zero-grad",
    __doc__,
    example=Example(
        "optimizer.zero_grad()",
        "optimizer.zero_grad(set_to_none=False)",
        setup="import torch\noptimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)",
    ),
    errors=(r"\.grad\b[\s\S]*'NoneType' object has no attribute",),
    releases=Releases(before=(2, 0)),
)

MESSAGE = "`zero_grad()` now sets gradients to None"
_MOMENTUM_AT = 2  # The first of SGD's parameters after `params` and `lr`.


@rule.on_method("zero_grad")
def keep_zeros(node: ast.Call, facts: Facts) -> Report | None:
    owner = syntax.receiver(node)
    value = facts[owner]
    if syntax.argument_count(node) or facts.has_own(owner, "zero_grad"):
        return None
    if value.is_unknown and facts.project.defines_method("zero_grad"):
        message = f"{MESSAGE}, and this may be torch's method or the project's own"
        return note(node, message, "if it is torch's, pass `set_to_none=False`")
    may_be_torchs = value.is_unknown or facts.is_a(owner, "torch.") or facts.callee(owner) == "builtins.super"
    if not may_be_torchs or _makes_no_difference(value, facts):
        return None
    doubt = "only torch's optimizers and modules have this method" if value.is_unknown else None
    return fix(node, MESSAGE, doubt, Arguments(node, add=["set_to_none=False"]))


def _makes_no_difference(optimizer: Value, facts: Facts) -> bool:
    if not optimizer.is_proved or not optimizer.refs or not all(map(_is_plain_sgd, optimizer.refs)):
        return False
    return not facts.words.in_group("grad", "_grad", "param_groups")


def _is_plain_sgd(ref: object) -> bool:
    """`SGD(model.parameters(), lr)`, with no momentum or weight decay."""
    if not isinstance(ref, Made) or ref.name != "torch.optim.SGD" or not isinstance(ref.node, ast.Call):
        return False
    is_given_a_call = bool(ref.node.args) and isinstance(ref.node.args[0], ast.Call)
    if not is_given_a_call or syntax.contains(ref.node, ast.Dict):
        return False  # Parameter groups may have settings of their own.
    return not ref.call.starred and len(ref.call.args) <= _MOMENTUM_AT and set(ref.call.keywords) <= {"lr"}
