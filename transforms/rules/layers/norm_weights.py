"""BatchNorm's weights started uniform in (0, 1); now they start at 1.

Training from scratch takes another path, which is rarely a worse one, so by default this is a note. `--exact` draws
the weights as 0.3 did. The same holds for InstanceNorm with `affine=True`.
"""

import ast

from torch_migrate.transforms.domain.objects import Bound
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, manual, note, safe

rule = Rule(
    "norm-weights",
    __doc__,
    example=Example(
        "nn.BatchNorm2d(64)", "_uniform_weight(nn.BatchNorm2d(64))", setup="import torch.nn as nn", exact=True
    ),
    releases=Releases(before=(1, 2)),
)

NORMS = tuple(f"torch.nn.{kind}Norm{rank}d" for kind in ("Batch", "Instance") for rank in (1, 2, 3))
AFFINE_AT = 3
MESSAGE = "this layer's weights started uniform in (0, 1), and now start at 1"
UNIFORM = Helper(
    "_uniform_weight",
    '''
def $name(norm):
    """Draw a normalisation layer's weights from (0, 1)."""
    if norm.affine:
        ${torch.nn.init.uniform_}(norm.weight)
    return norm
''',
)


@rule.on(ast.Call)
def made(node: ast.Call, facts: Facts) -> Report | None:
    if not _makes_norm(node, facts) or not _may_have_weights(node, facts):
        return None
    if flow.is_given_to_helper(node, UNIFORM.name, facts):
        return None
    if not facts.options.exact:
        return note(node, MESSAGE, "`--exact` restores that")
    return safe(node, MESSAGE, Replace(node, "$1($0)", node, UNIFORM))


def _makes_norm(node: ast.Call, facts: Facts) -> bool:
    """Directly, or through a `partial`."""
    refs = facts[node.func].refs
    for ref in refs:
        called = ref.target if isinstance(ref, Bound) else ref
        if called not in NORMS:
            return False
    return bool(refs)


def _may_have_weights(node: ast.Call, facts: Facts) -> bool:
    if affine := syntax.argument(node, AFFINE_AT, "affine"):
        return not syntax.is_constant(affine, False)
    is_off_by_default = "InstanceNorm" in facts.callee(node)
    return not is_off_by_default or syntax.has_stars(node)


@rule.on_name(*NORMS)
def out_of_sight(node: ast.AST, facts: Facts) -> Report | None:
    is_base_class = isinstance(facts.parents[node], ast.ClassDef)
    if not is_base_class and not flow.escapes(node, facts):
        return None
    if _is_made_indirectly(facts.name(node), facts):
        return None
    help = "call `nn.init.uniform_` on the weight to restore that"
    if facts.options.exact:
        return manual(node, MESSAGE, help)
    return note(node, MESSAGE, help)


def _is_made_indirectly(name: str, facts: Facts) -> bool:
    """The file calls it through a variable, and that call has a finding of its own."""
    for call in syntax.find(ast.Call, facts.tree):
        if name in facts[call.func].refs and _makes_norm(call, facts) and not flow.is_written_out(call.func, facts):
            return True
    return False
