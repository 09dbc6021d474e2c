"""Arguments of a loose type, which torch took and now refuses.

The flags of a recurrent layer, of `train` and of a loader must be bools, and a batch size cannot be one of NumPy's
integers. `cat` and `stack` took anything that could be iterated over, such as a generator or a tensor. `expand_as` took
anything with a `size`. Each is converted where it is passed.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.objects import Function, Instance
from torch_migrate.transforms.domain.values import NUMPY, POSSIBLE
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import calls, templates
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import (
    LEGACY_ONLY,
    Example,
    Releases,
    Report,
    Rule,
    safe,
)

rule = Rule(
    "argument-types",
    __doc__,
    example=Example(
        "nn.LSTM(64, 64, bidirectional=args.both)",
        "nn.LSTM(64, 64, bidirectional=bool(args.both))",
        setup="import torch.nn as nn",
    ),
    errors=(
        r"(lstm|gru|rnn_tanh|rnn_relu)\(\) received an invalid combination of arguments",
        r"(bias|batch_first) should be of type bool",
        r"(expand|view)_as\(\): argument 'other' .* must be Tensor",
        r"training mode is expected to be boolean",
        r"(drop_last should be a boolean value|batch_size should be a positive integer value)",
        r"(cat|stack)\(\): argument 'tensors' .* must be tuple of Tensors",
        r"cat\(\) received an invalid combination of arguments - got \((generator|map|Tensor)",
    ),
    releases=LEGACY_ONLY,
)

_RECURRENT_FLAGS = {"bias": 3, "batch_first": 4, "bidirectional": 6}
_ITERATORS = ("builtins.map", "builtins.filter", "builtins.reversed", "itertools.chain")


def _is_bool(node: ast.expr, facts: Facts) -> bool:
    if isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)):
        return True
    value = facts[node]
    return value.is_number and value.dtype == "bool" and value.evidence > POSSIBLE


def _as_bool(flag: ast.expr) -> Report:
    edit = Replace(flag, str(bool(flag.value))) if isinstance(flag, ast.Constant) else Replace(flag, "bool($0)", flag)
    return safe(flag, "this flag must be a bool now", edit)


def _is_seen_otherwise(flag: ast.expr, facts: Facts) -> bool:
    """Somewhere it is None or a whole number."""
    return any(value.is_none or (value.is_number and value.dtype == "long") for value in facts.variants(flag))


@calls.on_arguments(rule, "torch.nn.RNN", "torch.nn.GRU", "torch.nn.LSTM")
def recurrent(given: Given, facts: Facts) -> Iterator[Report]:
    for name, position in _RECURRENT_FLAGS.items():
        flag = given.get(position, name)
        if flag and not _is_bool(flag, facts):
            yield _as_bool(flag)


@rule.on(ast.keyword)
def recurrent_by_name(node: ast.keyword, facts: Facts) -> Report | None:
    call = facts.parents[node]
    if (
        node.arg not in ("bidirectional", "batch_first")
        or not isinstance(call, ast.Call)
        or _is_bool(node.value, facts)
    ):
        return None
    if _is_looked_up(call.func, facts) or any(_passes_on(ref, node.arg) for ref in facts[call.func].refs):
        return _as_bool(node.value)
    return None


def _is_looked_up(layer: ast.expr, facts: Facts) -> bool:
    """`getattr(nn, kind)`"""
    for source in flow.origins(layer, facts):
        match source:
            case ast.Call(args=[module, *_]) if facts.callee(source) == "builtins.getattr":
                return facts.name(module) == "torch.nn"
    return False


def _passes_on(function: object, keyword: str) -> bool:
    """It is one of the project's, and takes this keyword only among its `**kwargs`."""
    if not isinstance(function, Function) or function.node.args.kwarg is None:
        return False
    return all(parameter.arg != keyword for parameter in syntax.find(ast.arg, function.node.args))


@rule.on_method("expand_as", "view_as")
def sized_like(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1 or facts.classes(syntax.receiver(node)):
        return None
    others = (ref for value in facts.variants(node.args[0]) for ref in value.refs if isinstance(ref, Instance))
    if not any(other.cls.member("size") for other in others):
        return None
    rename = Rename(syntax.method_of(node), syntax.method_name(node).removesuffix("_as"))
    return safe(
        node, "this took anything with a `size()`, and now only a tensor", rename, append(node.args[0], ".size()")
    )


@rule.only_for(Releases(before=(1, 9)))
@rule.on_method("train")
def mode(node: ast.Call, facts: Facts) -> Report | None:
    owner, flag = syntax.receiver(node), syntax.argument(node, 0, "mode")
    if flag is None or not facts.is_a(owner, "torch.nn.") or facts.has_own(owner, "train"):
        return None
    return _as_bool(flag) if _is_seen_otherwise(flag, facts) else None


@calls.on_arguments(rule, "torch.utils.data.DataLoader")
def loader(given: Given, facts: Facts) -> Iterator[Report]:
    size, drops = given.get(1, "batch_size"), given.get(8, "drop_last")
    if size and (facts.callee(size).startswith("numpy.") or any(value.tags & NUMPY for value in facts.variants(size))):
        yield safe(size, "a batch size must be one of Python's integers now", Replace(size, "int($0)", size))
    if drops and _is_seen_otherwise(drops, facts):
        yield _as_bool(drops)


@rule.on_call("torch.cat", "torch.stack")
def parts(node: ast.Call, facts: Facts) -> Report | None:
    given = syntax.argument(node, 0, "seq", "sequence", "tensors")
    if given is None:
        return None
    message = "this takes only a list or a tuple now"
    if isinstance(given, ast.GeneratorExp):
        return safe(given, message, templates.generator_as_list(node, given))
    is_iterator = any(
        isinstance(source, ast.GeneratorExp)
        or facts.callee(source) in _ITERATORS
        or syntax.method_name(source) == "values"
        for source in flow.origins(given, facts)
    )
    if is_iterator or any(value.is_tensor for value in facts.variants(given)):
        return safe(given, message, Replace(given, "${builtins.tuple}($0)", given))
    return None
