"""Calls from 1.x that still run, but warn or are given another option by the launcher.

`meshgrid` gets its `indexing`, `checkpoint` its `use_reentrant`, and `torch.cuda.amp` becomes `torch.amp`. The launcher
passes `--local-rank` now, which is added beside `--local_rank`. `weight_norm` gets a note, since its successor has
other keys in a state dict.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import templates
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    note,
    safe,
)

rule = Rule(
    "later-warnings",
    __doc__,
    example=Example(
        "torch.meshgrid(y, x)", 'torch.meshgrid(y, x, indexing="ij")', setup="import torch", release=(1, 4)
    ),
    errors=(
        r"torch\.meshgrid: in an upcoming release",
        r"use_reentrant parameter should be passed explicitly",
        r"`torch\.cuda\.amp\.\w+\(args\.\.\.\)` is deprecated",
        r"unrecognized arguments: --local-rank",
    ),
    errors_by_hand=(r"`torch\.nn\.utils\.weight_norm` is deprecated",),
    releases=Releases(before=(2, 0)),
)

_CHECKPOINT = "torch.utils.checkpoint."
WRITTEN_OUT = {
    "torch.meshgrid": ("indexing", '"ij"'),
    _CHECKPOINT + "checkpoint": ("use_reentrant", "True"),
    _CHECKPOINT + "checkpoint_sequential": ("use_reentrant", "True"),
}
# The old parameters of each, which follow the device now.
_AMP = {"autocast": ("enabled", "dtype", "cache_enabled"), "GradScaler": ("init_scale", "growth_factor")}


@rule.on_call(*WRITTEN_OUT)
def old_default(node: ast.Call, facts: Facts) -> Report | None:
    keyword, value = WRITTEN_OUT[facts.callee(node)]
    if any(given.arg in (keyword, None) for given in node.keywords):
        return None
    return safe(node, f"this warns unless `{keyword}` is given", Arguments(node, add=[f"{keyword}={value}"]))


@rule.on_call(*(f"torch.cuda.amp.{name}" for name in _AMP))
def mixed_precision(node: ast.Call, facts: Facts) -> Report | None:
    name = facts.callee(node).rpartition(".")[2]
    if syntax.has_stars(node) or len(node.args) > len(_AMP[name]) or not flow.is_written_out(node.func, facts):
        return None
    keywords = dict(zip(_AMP[name], node.args, strict=False)) | templates.keywords_of(node)
    call = templates.call(f"torch.amp.{name}", Code('"cuda"'), **keywords)
    return safe(node, "`torch.cuda.amp` is deprecated", templates.replace(node, call))


@rule.on_method("add_argument")
def local_rank(node: ast.Call, facts: Facts) -> Report | None:
    names = set(map(syntax.string, node.args))
    if "--local_rank" not in names or "--local-rank" in names:
        return None
    return safe(node, "the launcher passes `--local-rank` now", Arguments(node, add=['"--local-rank"']))


@rule.on_call("torch.nn.utils.weight_norm")
def weight_norm(node: ast.Call, facts: Facts) -> Report:
    help = "`torch.nn.utils.parametrizations.weight_norm` has other keys, and no `weight_g` or `weight_v`"
    return note(node, "`weight_norm` is deprecated; it still works, with a warning", help)
