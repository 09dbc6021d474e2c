"""The private `_backend.Embedding` is gone; `F.embedding` takes the same arguments.

With one trap: a `padding_idx` of -1 meant "no padding", and now means the last row, which would silently stop
learning. It becomes `None`, also in a call that has already been ported by hand.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, lookups, syntax
from torch_migrate.transforms.ruleset.edits import Delete, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, manual, safe

rule = Rule(
    "backend-embedding",
    __doc__,
    example=(
        "embed._backend.Embedding.apply(words, weight, -1, None, 2, False, False)",
        "F.embedding(words, weight, None, None, 2, False, False)",
    ),
    errors=(
        r"has no attribute '_backend'",
        r"backends?[/\\]backend\.py[\s\S]*NotImplementedError",
        r"No module named 'torch\.nn\.(backends\.thnn|_functions)",
    ),
)

EMBEDDING = "${torch.nn.functional.embedding}"
MESSAGE = "`_backend.Embedding` is gone"


@rule.on_attribute("Embedding")
def replace(node: ast.Attribute, facts: Facts) -> Report | None:
    if not lookups.is_backend_embedding(node, facts):
        return None
    parent = facts.parents[node]
    if isinstance(parent, ast.Attribute) and parent.attr == "apply":
        calls = [facts.parents[use] for use in flow.aliases(parent, facts) if flow.is_callee(use, facts)]
        if calls and not any(
            isinstance(call, ast.Call) and (syntax.has_stars(call) or call.keywords) for call in calls
        ):
            paddings = [syntax.argument(call, 2) for call in calls if isinstance(call, ast.Call)]
            return safe(
                node,
                MESSAGE,
                Replace(parent, EMBEDDING),
                *(edit for pad in paddings if pad for edit in _no_padding(pad, facts)),
            )
    elif isinstance(parent, ast.Call) and isinstance(outer := facts.parents[parent], ast.Call) and outer.func is parent:
        # The older spelling: `Embedding(padding_idx, ...)(input, weight)`.
        plain = not any(syntax.has_stars(call) or call.keywords for call in (outer, parent))
        if len(outer.args) == 2 and parent.args and plain:
            holes = [*outer.args, *parent.args]
            whole = Replace(outer, f"{EMBEDDING}({', '.join(f'${at}' for at in range(len(holes)))})", *holes)
            return safe(node, MESSAGE, whole, *_no_padding(parent.args[0], facts))
    return manual(
        node,
        f"{MESSAGE}, and its arguments cannot be read here",
        "call `F.embedding`, with `None` for a `padding_idx` of -1",
    )


def _no_padding(padding: ast.expr, facts: Facts) -> list[Edit]:
    if syntax.is_constant(padding, -1):
        return [Replace(padding, "None")]
    if (
        isinstance(padding, ast.Constant)
        or getattr(padding, "attr", "") == "padding_idx"
        and not facts[padding].is_number
    ):
        return []
    if default := _defaulting(padding, facts):
        return [Delete(default)]
    if isinstance(padding, ast.IfExp) and any(syntax.is_constant(arm, -1) for arm in (padding.body, padding.orelse)):
        return [Replace(arm, "None") for arm in (padding.body, padding.orelse) if syntax.is_constant(arm, -1)]
    if syntax.is_repeatable(padding):
        return [Replace(padding, "None if $0 == -1 else $0", padding)]
    return [Replace(padding, "{-1: None}.get(padding := $0, padding)", padding)]


def _defaulting(padding: ast.expr, facts: Facts) -> ast.If | None:
    """The `if padding is None: padding = -1` that is there for this call alone."""
    if not isinstance(padding, ast.Name):
        return None
    scope = facts.scope(padding)
    mentions = [mention for mention in facts.mentions[padding.id] if facts.scope(mention) is scope]
    for mention in mentions:
        match facts.statement(mention):
            case ast.If(
                ast.Compare(ast.Name(), [ast.Is() | ast.Eq()], [ast.Constant(None)]),
                [ast.Assign([ast.Name(name)], value)],
                [],
            ) as choice:
                others = [m for m in mentions if m is not padding and choice not in facts.ancestors(m)]
                if (
                    name == padding.id
                    and syntax.is_constant(value, -1)
                    and [getattr(getattr(facts.parents[m], "value", None), "attr", "") for m in others]
                    == ["padding_idx"]
                ):
                    return choice
    return None


@rule.on_call("torch.nn.functional.embedding")
def ported_by_hand(node: ast.Call, facts: Facts) -> Report | None:
    padding = syntax.argument(node, 2, "padding_idx")
    if padding and (default := _defaulting(padding, facts)):
        return assumed(
            padding,
            "a `padding_idx` of -1 freezes the last row",
            "-1 stands in for None here, as `_backend.Embedding` needed",
            Delete(default),
        )
    return None


@rule.on_attribute("_backend")
def other_backend(node: ast.Attribute, facts: Facts) -> Report | None:
    wanted = getattr(facts.parents[node], "attr", "")
    is_torchs = facts.is_a(node.value, "torch.nn.") or (wanted[:1].isupper() and facts.mentions_torch)
    if is_torchs and wanted != "Embedding" and isinstance(node.ctx, ast.Load) and facts[node].is_unknown:
        return manual(node, "a module's `_backend` is gone", "call the same operation from `torch.nn.functional`")
    return None
