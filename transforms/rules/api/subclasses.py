"""Base classes and private methods of torch that subclasses rely on have other signatures.

`Sampler` takes no data, `_ConvNd` needs a `padding_mode`, and a convolution's `conv2d_forward` is `_conv_forward`,
which is also given the bias. An optimizer that skips the base's `__init__`, as wrappers do, lacks what `zero_grad` and
`state_dict` need now; `__setstate__` supplies that.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Insert, Rename
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    manual,
    safe,
)

rule = Rule(
    "subclasses",
    __doc__,
    example=Example(
        "super().__init__(rows)",
        "super().__init__()",
        setup="""
        import torch

        class Backwards(torch.utils.data.Sampler):
            def __init__(self, rows):
                ...
        """,
    ),
    errors=(
        r"object\.__init__\(\) takes exactly one argument",
        r"missing 1 required positional argument: 'padding_mode'",
        r"object has no attribute 'conv2d_forward'",
        r"_conv_forward\(\) missing 1 required positional argument: 'bias'",
        r"object has no attribute '(defaults|_optimizer_\w+_hooks)'",
    ),
)

_CONVOLUTIONS = "torch.nn.modules.conv."
_BEFORE_PADDING_MODE = 10  # Arguments.
OPTIMIZER = "torch.optim.Optimizer"


@calls.on_arguments(rule, "torch.utils.data.Sampler", "torch.utils.data.sampler.Sampler")
def sampler(given: Given, facts: Facts) -> Report | None:
    data = given.get(0, "data_source")
    if data is None:
        return None
    message = "`Sampler` ignored its argument, and no longer takes one"
    if syntax.contains(data, ast.Call):
        return manual(given.node, message, "remove it")
    return safe(given.node, message, Arguments(given.node, drop=[data]))


@calls.on_arguments(rule, _CONVOLUTIONS + "_ConvNd", "torch.nn._ConvNd")
def padding_mode(given: Given, facts: Facts) -> Report | None:
    if given.has_stars or given.get(_BEFORE_PADDING_MODE, "padding_mode"):
        return None
    return safe(given.node, "`_ConvNd` needs a `padding_mode` now", Arguments(given.node, add=['padding_mode="zeros"']))


@rule.on_method("conv2d_forward", "_conv_forward")
def convolution(node: ast.Call, facts: Facts) -> Report | None:
    layer, name = syntax.receiver(node), syntax.method_name(node)
    if len(node.args) != 2 or not syntax.is_by_position(node) or facts.project.defines_method(name):
        return None
    message = "this is `_conv_forward` now, and is also given the bias"
    owner = Code("self") if facts.callee(layer) == "builtins.super" else layer
    if isinstance(owner, ast.expr) and not syntax.is_repeatable(owner):
        return manual(node, message, "pass the layer's `bias`")
    edits = Rename(syntax.method_of(node), "_conv_forward"), Arguments(node, add=[Code("$0.bias", owner)])
    return safe(node, message, *edits)


@rule.only_for(Releases(before=(2, 0)))
@rule.on(ast.ClassDef)
def optimizer(node: ast.ClassDef, facts: Facts) -> Report | None:
    cls = facts.defined_class(node)
    init = next((item for item in node.body if isinstance(item, ast.FunctionDef) and item.name == "__init__"), None)
    if cls is None or init is None or cls.bases != [OPTIMIZER] or cls.member("__getattr__") or not init.args.args:
        return None
    if any(syntax.method_name(call) in ("__init__", "__setstate__") for call in syntax.find(ast.Call, init)):
        return None
    if all(cls.member(name) for name in ("zero_grad", "state_dict", "load_state_dict")):
        return None
    has_defaults = cls.member("defaults") or any(part.attr == "defaults" for part in syntax.find(ast.Attribute, init))
    state = "{}" if has_defaults else '{"defaults": {}}'
    line = f"${{{OPTIMIZER}}}.__setstate__({init.args.args[0].arg}, {state})  # In place of the base's __init__."
    message = "an optimizer needs attributes that the base's `__init__` sets"
    return safe(init, message, Insert(init.body[-1], Code(line), after=True))
