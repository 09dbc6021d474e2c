"""`zero_grad()` filled gradients with zeros; now it sets them to None.

An optimizer skips a parameter whose gradient is None, so momentum and weight decay no longer move one that sat a step
out, and code that reads `.grad` afterwards fails. The old behaviour is written out, except for plain SGD in a project
that never reads `.grad`, where it makes no difference.
"""

import ast

from torch_migrate.transforms.domain.objects import Instance, Made
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, note

rule = Rule(
    "zero-grad",
    __doc__,
    example=("optimizer.zero_grad()", "optimizer.zero_grad(set_to_none=False)"),
    errors=(r"\.grad\b[\s\S]*'NoneType' object has no attribute",),
    legacy_only=True,
)

MESSAGE = "`zero_grad()` now sets gradients to None"


@rule.on_method("zero_grad")
def keep_zeros(node: ast.Call, facts: Facts) -> Report | None:
    owner = syntax.receiver(node)
    value = facts[owner]
    if (
        node.args
        or node.keywords
        or any(isinstance(ref, Instance) and ref.cls.member("zero_grad") for ref in value.refs)
    ):
        return None
    if value.is_unknown and facts.project.defines_method("zero_grad"):
        return note(
            node,
            f"{MESSAGE}, and this may be torch's method or the project's own",
            "if it is torch's, pass `set_to_none=False`",
        )
    if not value.is_unknown and not facts.is_a(owner, "torch.") and facts.callee(owner) != "builtins.super":
        return None
    if (
        value.sure
        and value.refs
        and all(map(_is_plain_sgd, value.refs))
        and not facts.words.in_group(".grad", "param_groups")
    ):
        return None
    doubt = "only torch's optimizers and modules have this method" if value.is_unknown else None
    return fix(node, MESSAGE, doubt, Arguments(node, add=["set_to_none=False"]))


def _is_plain_sgd(ref: object) -> bool:
    if not isinstance(ref, Made) or ref.name != "torch.optim.SGD" or not isinstance(ref.node, ast.Call):
        return False
    groups = (
        any(isinstance(inner, ast.Dict) for inner in ast.walk(ref.node))
        or not ref.node.args
        or not isinstance(ref.node.args[0], ast.Call)
    )
    return not (groups or ref.call.starred) and len(ref.call.args) <= 2 and set(ref.call.keywords) <= {"lr"}
