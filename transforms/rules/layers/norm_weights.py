"""BatchNorm's weights started uniform in (0, 1); now they start at 1.

Training from scratch takes another path, which is rarely a worse one, so by default this is a note. `--exact` draws
the weights as 0.3 did. The same holds for InstanceNorm with `affine=True`.
"""

import ast

from torch_migrate.transforms.domain.objects import Bound
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, note, safe

rule = Rule(
    "norm-weights",
    __doc__,
    example=("nn.BatchNorm2d(64)", "_uniform_weight(nn.BatchNorm2d(64))  # with --exact"),
    legacy_only=True,
)

NORMS = tuple(f"torch.nn.{kind}Norm{rank}d" for kind in ("Batch", "Instance") for rank in (1, 2, 3))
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


def _makes_norm(node: ast.Call, facts: Facts) -> bool:
    refs = facts[node.func].refs
    return bool(refs) and all((ref.target if isinstance(ref, Bound) else ref) in NORMS for ref in refs)


@rule.on(ast.Call)
def made(node: ast.Call, facts: Facts) -> Report | None:
    if not _makes_norm(node, facts):
        return None
    affine = syntax.argument(node, 3, "affine")
    if syntax.is_constant(affine, False) or (
        not affine and "Instance" in facts.callee(node) and not syntax.has_stars(node)
    ):
        return None
    if getattr(getattr(facts.parents[node], "func", None), "id", "").lower().startswith(UNIFORM.name):
        return None
    if not facts.options.exact:
        return note(node, MESSAGE, "`--exact` restores that")
    return safe(node, MESSAGE, Replace(node, "$1($0)", node, UNIFORM))


@rule.on_name(*NORMS)
def out_of_sight(node: ast.AST, facts: Facts) -> Report | None:
    if not isinstance(facts.parents[node], ast.ClassDef) and not flow.escapes(node, facts):
        return None
    indirect = (n for n in facts.nodes if isinstance(n, ast.Call) and not flow.is_written_out(n.func, facts))
    if any(facts.name(node) in facts[call.func].refs and _makes_norm(call, facts) for call in indirect):
        return None
    report = manual if facts.options.exact else note
    return report(node, MESSAGE, "call `nn.init.uniform_` on the weight to restore that")
