"""The private `_backend.Embedding` is gone; `F.embedding` takes the same arguments.

With one trap: a `padding_idx` of -1 meant "no padding", and now means the last row, which would silently stop
learning. It becomes `None`, also in a call that has already been ported by hand.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, lookups, syntax
from torch_migrate.transforms.ruleset import templates
from torch_migrate.transforms.ruleset.edits import Delete, Edit, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual, safe

rule = Rule(
    "backend-embedding",
    __doc__,
    example=Example(
        "embed._backend.Embedding.apply(words, weight, -1, None, 2, False, False)",
        "F.embedding(words, weight, None, None, 2, False, False)",
        setup="import torch.nn.functional as F",
    ),
    errors=(
        r"has no attribute '_backend'",
        r"backends?[/\\]backend\.py[\s\S]*NotImplementedError",
        r"No module named 'torch\.nn\.(backends\.thnn|_functions)",
    ),
)
EMBEDDING = "torch.nn.functional.embedding"
MESSAGE = "`_backend.Embedding` is gone"
PADDING_AT = 2  # After the input and the weight.


@rule.on_attribute("Embedding")
def replace(node: ast.Attribute, facts: Facts) -> Report | None:
    if not lookups.is_backend_embedding(node, facts):
        return None
    if edits := _applied(node, facts) or _instantiated(node, facts):
        return safe(node, MESSAGE, *edits)
    help = "call `F.embedding`, with `None` for a `padding_idx` of -1"
    return manual(node, f"{MESSAGE}, and its arguments cannot be read here", help)


def _applied(node: ast.Attribute, facts: Facts) -> list[Edit]:
    """`Embedding.apply(input, weight, padding_idx, ...)`, here or through a variable."""
    if flow.next_attribute(node, facts) != "apply":
        return []
    apply = facts.parents[node]
    calls = [call for use in flow.aliases(apply, facts) if (call := flow.call_of(use, facts))]
    if not calls or not all(map(syntax.is_by_position, calls)):
        return []
    edits: list[Edit] = [Replace(apply, f"${{{EMBEDDING}}}")]
    for call in calls:
        if padding := syntax.argument(call, PADDING_AT):
            edits += _no_padding(padding, facts)
    return edits


def _instantiated(node: ast.Attribute, facts: Facts) -> list[Edit]:
    """The older spelling: `Embedding(padding_idx, ...)(input, weight)`."""
    made = facts.parents[node]
    if not isinstance(made, ast.Call) or not made.args or not syntax.is_by_position(made):
        return []
    call = flow.call_of(made, facts)
    if call is None or len(call.args) != PADDING_AT or not syntax.is_by_position(call):
        return []
    joined = templates.call(EMBEDDING, *call.args, *made.args)
    return [templates.replace(call, joined), *_no_padding(made.args[0], facts)]


def _no_padding(padding: ast.expr, facts: Facts) -> list[Edit]:
    """The edits that make it None wherever it was -1."""
    if syntax.is_constant(padding, -1):
        return [Replace(padding, "None")]
    is_layers_own = syntax.attribute_name(padding) == "padding_idx" and not facts[padding].is_number
    if is_layers_own or isinstance(padding, ast.Constant):
        return []
    if default := _defaulting(padding, facts):
        return [Delete(default)]
    if isinstance(padding, ast.IfExp):
        arms = [arm for arm in (padding.body, padding.orelse) if syntax.is_constant(arm, -1)]
        if arms:
            return [Replace(arm, "None") for arm in arms]
    if syntax.is_repeatable(padding):
        return [Replace(padding, "None if $0 == -1 else $0", padding)]
    return [Replace(padding, "{-1: None}.get(padding := $0, padding)", padding)]


def _defaulting(padding: ast.expr, facts: Facts) -> ast.If | None:
    """The `if padding is None: padding = -1` that is there for this call alone."""
    if not isinstance(padding, ast.Name):
        return None
    scope = facts.scope(padding)
    mentions = [mention for mention in facts.mentions[padding.id] if facts.scope(mention) is scope]
    for choice in map(facts.statement, mentions):
        if not isinstance(choice, ast.If) or not _defaults_to_minus_one(choice, padding.id):
            continue
        others = [mention for mention in mentions if mention is not padding and choice not in facts.ancestors(mention)]
        if len(others) == 1 and _is_set_from_layer(others[0], facts):
            return choice
    return None


def _defaults_to_minus_one(choice: ast.If, name: str) -> bool:
    match choice.test, choice.body, choice.orelse:
        case ast.Compare(ast.Name(), [ast.Is() | ast.Eq()], [ast.Constant(None)]), [ast.Assign([target], value)], []:
            return syntax.variable_name(target) == name and syntax.is_constant(value, -1)
    return False


def _is_set_from_layer(target: ast.Name, facts: Facts) -> bool:
    """`padding = embed.padding_idx`"""
    assignment = facts.parents[target]
    if not isinstance(assignment, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
        return False
    return syntax.attribute_name(assignment.value) == "padding_idx"


@rule.on_call(EMBEDDING)
def ported_by_hand(node: ast.Call, facts: Facts) -> Report | None:
    padding = syntax.argument(node, PADDING_AT, "padding_idx")
    if padding is None:
        return None
    default = _defaulting(padding, facts)
    if default is None:
        return None
    evidence = "-1 stands in for None here, as `_backend.Embedding` needed"
    return assumed(padding, "a `padding_idx` of -1 freezes the last row", evidence, Delete(default))


@rule.on_attribute("_backend")
def other_backend(node: ast.Attribute, facts: Facts) -> Report | None:
    wanted = flow.next_attribute(node, facts)
    if wanted == "Embedding" or not syntax.is_read(node) or not facts[node].is_unknown:
        return None
    takes_a_class = wanted[:1].isupper()
    if facts.is_a(node.value, "torch.nn.") or (takes_a_class and facts.mentions_torch):
        return manual(node, "a module's `_backend` is gone", "call the same operation from `torch.nn.functional`")
    return None
