"""What the code around a value asks of it, in one word: an index, a size, a flag."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax

OF_LAYERS = frozenset({"zero_grad", "parameters", "state_dict", "named_parameters"})

# The roles of the arguments of torch's functions and methods, by their last name, less `_` and the receiver.
# The last role repeats.
_TAKES = {
    "embedding Embedding": "indices table padding none two flag",
    "nll_loss cross_entropy NLLLoss CrossEntropyLoss": "table indices any",
    "dropout dropout2d dropout3d alpha_dropout": "tensor fraction flag",
    "view reshape repeat expand resize zeros ones rand randn eye": "size",
    "size squeeze unsqueeze transpose permute": "dim",
    "arange range": "count",
    "masked_fill": "mask number",
    "masked_select": "mask",
    "fill normal uniform clamp": "number",
    "Variable": "tensor flag",
    "cuda": "device flag",
}
_BY_CALLEE = {name: roles.split() for names, roles in _TAKES.items() for name in names.split()}
# As functions of `torch`, these take the tensor before the arguments of the method.
_TENSOR_FIRST = ("squeeze", "unsqueeze", "transpose", "normal", "uniform", "clamp")
# With this many operands it is the old `x.add(scalar, y)`.
_OPERANDS_WITH_SCALAR = {"add": 3, "sub": 3, "addcmul": 4, "addcdiv": 4}
_SIGNS_AT = {"hinge_embedding_loss": 1, "HingeEmbeddingLoss": 1, "cosine_embedding_loss": 2, "CosineEmbeddingLoss": 2}
_KEYWORDS = {
    "flag": "requires_grad volatile training inplace keepdim size_average reduce bias upper non_blocking sparse",
    "dim": "dim",
    "fraction": "p lr momentum eps weight_decay",
    "padding": "padding_idx",
    "number": "std mean gain",
    "two": "scale_factor",
}
_BY_KEYWORD = {name: role for role, names in _KEYWORDS.items() for name in names.split()}


def role_of(node: ast.AST, facts: Facts) -> str:
    match parent := facts.parents[node]:
        case ast.keyword(None):
            return "keywords"
        case ast.keyword(str(name)):
            return _BY_KEYWORD.get(name, "any")
        case ast.Starred():
            return "sizes"
        case ast.Attribute(attr="_backend"):
            return "embedding"
        case ast.Attribute():
            return "layer" if parent.attr in OF_LAYERS else "receiver"
        case ast.Subscript():
            return "index" if node is parent.slice else "receiver"
        case ast.Slice():
            return "size"
        case ast.If() | ast.IfExp() if node is parent.test:
            return "flag"
        case ast.Compare(ops=[ast.Is() | ast.IsNot(), *_]):
            return "padding"
        case ast.Call():
            return "callee" if node is parent.func else _role_of_argument(node, parent, facts)
    return "any"


def holds_signs(node: ast.AST, facts: Facts) -> bool:
    """It is, or is reshaped into, the target of a loss that takes 1 and -1. Others have changed their meaning."""
    while method := flow.called_method(node, facts):
        node = method
    call = flow.user(node, facts)
    if not isinstance(call, ast.Call):
        return False
    position = _SIGNS_AT.get(_name_of(call, facts))
    return position is not None and syntax.argument(call, position, "target") is node


def _callee(call: ast.Call, facts: Facts) -> str:
    return facts.callee(call) or next((made.name for made in facts.made(call.func)), "")


def _name_of(call: ast.Call, facts: Facts) -> str:
    return (_callee(call, facts) or ast.unparse(call.func)).removesuffix(".apply").rpartition(".")[2].rstrip("_")


def _role_of_argument(node: ast.AST, call: ast.Call, facts: Facts) -> str:
    position = next(at for at, argument in enumerate(call.args) if argument is node)
    callee, name = _callee(call, facts), _name_of(call, facts)
    if callee in ("builtins.isinstance", "builtins.type", "torch.is_tensor") and position == 0:
        return "tested"
    roles = _BY_CALLEE.get(name, ["any"])
    if callee and len(call.args) == _OPERANDS_WITH_SCALAR.get(name):
        roles = ["tensor", "number", "tensor"]
    elif not callee and len(call.args) + 1 == _OPERANDS_WITH_SCALAR.get(name):
        roles = ["number", "tensor"]
    elif callee.startswith("torch.") and name in _TENSOR_FIRST:
        roles = ["tensor", *roles]
    return roles[min(position, len(roles) - 1)]
