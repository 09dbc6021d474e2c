"""Two arguments that did less than they said now do all of it.

A negative `padding_idx` of `nn.Embedding` made that row start as zeros, but it was trained like any other; now it is
frozen. `grid_sample` was bilinear whatever its `mode`. Each is changed so that the numbers hold. If it was meant, put
it back.
"""

import ast

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments, Helper, Replace
from torch_migrate.transforms.ruleset.rule import (
    LEGACY_ONLY,
    Example,
    Report,
    Rule,
    manual,
    safe,
)

rule = Rule(
    "ignored-arguments",
    __doc__,
    example=Example(
        "nn.Embedding(words, 64, padding_idx=-1)",
        "_zero_row(nn.Embedding(words, 64), -1)",
        setup="import torch.nn as nn",
    ),
    releases=LEGACY_ONLY,
)

ZERO_ROW = Helper(
    "_zero_row",
    '''
def $name(embedding, row):
    """Start one row of an embedding as zeros, and leave it to be trained."""
    ${torch.nn.init.zeros_}(embedding.weight[row])
    return embedding
''',
)
_AFTER_PADDING = ("max_norm", "norm_type", "scale_grad_by_freq", "sparse")


@calls.on_arguments(rule, "torch.nn.Embedding")
def padding(given: Given, facts: Facts) -> Report | None:
    node, row = given.node, given.get(2, "padding_idx")
    if row is None or all((value.integer or 0) >= 0 for value in facts.variants(row)):
        return None
    message = "a negative `padding_idx` did not freeze its row, and now does"
    if facts.callee(node) != given.name or facts[row].integer is None:
        return manual(node, message, "pass None, and set the row to zeros yourself")
    later: dict[ast.AST, str] = dict(zip(node.args[3:], _AFTER_PADDING, strict=False))
    return safe(
        node, message, Arguments(node, drop=[row], name=later), Replace(node, "$1($0, $2)", node, ZERO_ROW, row)
    )


@calls.on_arguments(rule, F + "grid_sample")
def mode(given: Given, facts: Facts) -> Report | None:
    chosen = given.get(2, "mode")
    if chosen is None or facts[chosen].text == "bilinear":
        return None
    message = "`mode` was ignored, and sampling was always bilinear"
    if isinstance(chosen, ast.Constant):
        return safe(given.node, message, Replace(chosen, '"bilinear"'))
    return manual(given.node, message, 'pass "bilinear" to keep the old numbers')
