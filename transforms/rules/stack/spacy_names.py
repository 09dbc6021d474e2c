"""spaCy 3 has no shortcuts such as `spacy.load("en")`, and its tokens have no `.string`.

A shortcut becomes the small model that it stood for. If only the tokenizer is used, it becomes `spacy.blank`, which
needs no download. spaCy's tokenizer and models have changed since, so some texts are split differently: keep your
saved token ids with their vocabulary.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Rename, Replace
from torch_migrate.transforms.ruleset.renames import gone
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual

rule = Rule(
    "spacy-names",
    __doc__,
    example=Example('nlp = spacy.load("en")', 'nlp = spacy.load("en_core_web_sm")', setup="import spacy"),
    errors=(
        r"\[E941\] Can't find model",
        r"No module named 'spacy\.(en|de)'",
        r"'spacy\.tokens\.\w+\.\w+' object has no attribute 'string'",
    ),
)

renames.register(rule, gone("spacy", "en de", 'use `spacy.load("en_core_web_sm")` or the like, or `spacy.blank`'))

SHORTCUTS = {"en": "en_core_web_sm", **{code: f"{code}_core_news_sm" for code in ("de", "es", "fr", "it", "nl", "pt")}}
# What a token has without a trained model.
_LEXICAL = "text text_with_ws string orth_ lower_ is_space is_punct is_alpha is_digit".split()
MESSAGE = "spaCy no longer loads a model by its language"


@rule.on_call("spacy.load")
def shortcut(node: ast.Call, facts: Facts) -> Report | None:
    name = syntax.argument(node, 0, "name")
    if name is None:
        return None
    code = next((code for code in _values(name, facts) if code in SHORTCUTS), None)
    if code is None:
        return None
    uses = _uses(node, facts)
    if uses and all(_only_tokenizes(use, facts) for use in uses) and not node.keywords:
        evidence = "only its tokenizer is used, and it is given a language's code"
        return assumed(node, MESSAGE, evidence, Replace(node.func, "${spacy.blank}"))
    if not isinstance(name, ast.Constant):
        return manual(node, MESSAGE, f"pass a model's full name, such as `{SHORTCUTS[code]}`")
    evidence = f"`{code}` stood for the small model; get it with `python -m spacy download {SHORTCUTS[code]}`"
    return assumed(node, MESSAGE, evidence, Replace(name, f'"{SHORTCUTS[code]}"'))


def _only_tokenizes(pipeline: ast.AST, facts: Facts) -> bool:
    """`nlp.tokenizer`, or `[token.text for token in nlp(text)]`"""
    call = flow.call_of(pipeline, facts)
    if call is None:
        return flow.next_attribute(pipeline, facts) == "tokenizer"
    match facts.parents[call]:
        case ast.comprehension(target=ast.Name(name)) as loop:
            tokens = (token for token in syntax.find(ast.Name, facts.parents[loop]) if token.id == name)
            return all(flow.next_attribute(token, facts) in _LEXICAL for token in tokens if token is not loop.target)
    return False


def _values(name: ast.expr, facts: Facts) -> Iterator[str]:
    """What it is seen to be, and its default if it is a parameter."""
    yield from (value.const for value in facts.variants(name) if isinstance(value.const, str))
    default = facts.default(name) if isinstance(name, ast.Name) else None
    if default and isinstance(default.const, str):
        yield default.const


def _uses(node: ast.Call, facts: Facts) -> list[ast.AST]:
    """A pipeline is often kept in a global or an attribute, and then each mention in the file counts."""
    parent = facts.parents[node]
    if not isinstance(parent, ast.Assign):
        return [node]
    target = parent.targets[0]
    if isinstance(target, ast.Name) and facts.scope(node) is not facts.tree:
        return list(flow.reads(target, facts))
    alike = (other for other in facts.nodes if type(other) is type(target) and other is not target)
    return [other for other in alike if syntax.same(other, target)]


@rule.on_attribute("string")
def token_text(node: ast.Attribute, facts: Facts) -> Report | None:
    if not facts[node.value].is_unknown or not facts.imports.sees("spacy") or flow.next_method(node, facts) != "strip":
        return None
    if facts.imports.sees("bs4"):
        return None
    return assumed(node, "a token's `.string` is gone", "the file uses spaCy", Rename(node, "text_with_ws"))


@rule.on(ast.Call)
def pipeline_switches(node: ast.Call, facts: Facts) -> Report | None:
    """`nlp(text, tag=False, parse=False)`. Any function might take one of these, so it takes two to tell."""
    if len(node.keywords) < 2 or not {keyword.arg for keyword in node.keywords} <= {"tag", "parse", "entity"}:
        return None
    if not facts[node.func].is_unknown:
        return None
    help = 'pass `disable=["parser", "ner"]` or the like'
    return manual(node, "a spaCy pipeline no longer takes these switches", help)
