"""Functions, classes and methods of torch that have another name or home now.

`nn.init` and `clip_grad_norm` gained an underscore, `F.upsample` became `F.interpolate`, and `torch._six` is gone.
The old name is replaced wherever it stands: called, imported or passed as a value. One that still works stays, with a
note, if the project patches it (`mock.patch("torch.nn.init.normal")`), or if later code tells it from its successor.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Arguments, DropImport, Helper, MoveImport, Rename, Replace
from torch_migrate.transforms.ruleset.renames import Deprecated, Fate, Inlined, Renamed
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, fix, safe, unless_proved

rule = Rule(
    "torch-renamed",
    __doc__,
    example=Example(
        "nn.init.xavier_uniform(layer.weight)", "nn.init.xavier_uniform_(layer.weight)", setup="import torch.nn as nn"
    ),
    errors=(
        r"nn\.init\.\w+`? is now deprecated in favor of",
        r"clip_grad_norm`? is now deprecated",
        r"upsample\w*`? is deprecated",
        r"non-inplace resize(_as)? is deprecated",
        r"saved_variables'?`? is deprecated",
        r"No module named 'torch\._six'",
        r"cannot import name '\w+' from 'torch\._six'",
        r"cannot import name '(zero_gradients|pin_memory_batch|_accumulate|_worker_loop|_download_url_to_file)'",
        r"has no attribute '_TensorBase'|'Normal' object has no attribute 'std'",
        r"'Tensor' object has no attribute '(masked_copy_?|ones_like|zeros_like)'",
    ),
)

_INITS = (
    "constant dirac eye kaiming_normal kaiming_uniform normal orthogonal sparse uniform xavier_normal xavier_uniform"
)
_LOADER = "torch.utils.data.dataloader."
_ZOO = "torch.utils.model_zoo."
_ZERO_GRADIENTS = Helper(
    "_zero_gradients",
    '''
def $name(x):
    """Zero the gradient of a tensor, or of each tensor in a collection."""
    if not isinstance(x, ${torch.Tensor}):
        for item in x:
            $name(item)
    elif x.grad is not None:
        x.grad = x.grad.detach().zero_()
''',
)


def _is_legacy(node: ast.AST, facts: Facts) -> bool:
    return facts.era.legacy


def _is_given_no_children(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    return not (isinstance(parent, ast.Call) and parent.keywords)


TABLE: dict[str, Fate] = {
    **{f"torch.nn.init.{name}": Deprecated(f"torch.nn.init.{name}_") for name in _INITS.split()},
    "torch.nn.utils.clip_grad_norm": Deprecated("torch.nn.utils.clip_grad_norm_"),
    "torch.nn.Container": Deprecated("torch.nn.Module", when=_is_given_no_children),
    "torch.nn.NLLLoss2d": Deprecated("torch.nn.NLLLoss"),
    F + "upsample": Deprecated(F + "interpolate"),
    F + "upsample_nearest": Deprecated(F + "interpolate"),
    # These two work today without a warning, so later code is left alone.
    F + "sigmoid": Deprecated("torch.sigmoid", when=_is_legacy),
    F + "tanh": Deprecated("torch.tanh", when=_is_legacy),
    "torch.autograd.variable": Renamed("torch.tensor", when=flow.is_callee),  # It is also a module.
    "torch.autograd.gradcheck.zero_gradients": Inlined(_ZERO_GRADIENTS),
    "torch.btriunpack": Renamed("torch.lu_unpack"),
    "torch.cuda.memory_cached": Deprecated("torch.cuda.memory_reserved"),
    "torch.cuda.max_memory_cached": Deprecated("torch.cuda.max_memory_reserved"),
    "torch._utils._accumulate": Renamed("itertools.accumulate"),
    _LOADER + "pin_memory_batch": Renamed("torch.utils.data._utils.pin_memory.pin_memory"),
    _LOADER + "string_classes": Inlined("(str, bytes)"),
    _LOADER + "int_classes": Inlined("int"),
    _LOADER + "_worker_loop": Renamed("torch.utils.data._utils.worker._worker_loop"),
    _LOADER + "_pin_memory_loop": Renamed("torch.utils.data._utils.pin_memory._pin_memory_loop"),
    _ZOO + "HASH_REGEX": Renamed("torch.hub.HASH_REGEX"),
    _ZOO + "_download_url_to_file": Renamed("torch.hub.download_url_to_file"),
    _ZOO + "urlparse": Renamed("urllib.parse.urlparse"),
    "torch.hub._download_url_to_file": Renamed("torch.hub.download_url_to_file"),
    "torch._TensorBase": Renamed("torch.Tensor"),
    "torch.tensor._TensorBase": Renamed("torch.Tensor"),
    "torch._six.builtins": Renamed("builtins"),
    "torch._six.container_abcs": Renamed("collections.abc"),
    "torch._six.inf": Renamed("math.inf"),
    "torch._six.nan": Renamed("math.nan"),
    "torch._six.queue": Renamed("queue"),
    "torch._six.string_classes": Inlined("(str, bytes)"),
    "torch._six.int_classes": Inlined("int"),
    "torch._six.imap": Inlined("map"),
    "torch._six.FileNotFoundError": Inlined("FileNotFoundError"),
    "torch._six.PY2": Inlined("False"),
    "torch._six.PY3": Inlined("True"),
    "torch._six.PY37": Inlined("True"),
}
renames.register(rule, TABLE)

METHODS = {
    "masked_copy": "masked_scatter",
    "masked_copy_": "masked_scatter_",
    "resize_as": "reshape_as",
}


@rule.on_name("torch._six")
def six_itself(node: ast.AST, facts: Facts) -> Report | None:
    if not isinstance(node, ast.alias):
        return None
    message = "`torch._six` is gone"
    if node.name == "torch._six" and not node.asname:  # This import binds `torch`.
        return safe(node, message, MoveImport(node, "torch"))
    return safe(node, message, DropImport(node))


@rule.on_call(F + "upsample_bilinear")
def upsample_bilinear(node: ast.Call, facts: Facts) -> Report:
    if kept := renames.reason_to_keep(node.func, facts):
        return kept
    mode = Arguments(node, add=['mode="bilinear"', "align_corners=True"])
    return safe(node, "`upsample_bilinear` is deprecated", Replace(node.func, f"${{{F}interpolate}}"), mode)


@rule.on_method(*METHODS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    old = syntax.method_name(node)
    if not operations.is_tensor_method(node, facts, distinctive=True):
        return None
    return safe(node, f"`{old}` is now `{METHODS[old]}`", Rename(syntax.method_of(node), METHODS[old]))


@rule.on_method("resize")
def resize(node: ast.Call, facts: Facts) -> Report | None:
    """Images, arrays and windows have this method too. A tensor's takes whole numbers, and gives a new tensor."""
    if not operations.is_shared_method_of_tensor(node, facts) or node.keywords or not node.args:
        return None
    sizes = [facts[arg] for arg in node.args if not isinstance(arg, ast.Starred)]
    if flow.as_statement(node, facts) or not all(size.is_number or size.is_unknown for size in sizes):
        return None
    doubt = unless_proved(facts[syntax.receiver(node)], "it is a tensor")
    if doubt and not facts[node.args[0]].is_number:
        return None  # An image's first argument is a pair.
    return fix(node, "`resize` is now `reshape`", doubt, Rename(syntax.method_of(node), "reshape"))


@rule.on_method("ones_like", "zeros_like")
def like(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument_count(node) or not operations.is_tensor_method(node, facts, distinctive=True):
        return None
    name = syntax.method_name(node)
    return safe(node, f"`{name}` is no longer a method", Replace(node, f"${{torch.{name}}}($0)", syntax.receiver(node)))


@rule.on_method("sample_n")
def sample_n(node: ast.Call, facts: Facts) -> Report | None:
    owner = syntax.receiver(node)
    if len(node.args) != 1 or not facts.made(owner) or not facts.is_a(owner, "torch.distributions."):
        return None
    count = node.args[0]
    edits = Rename(syntax.method_of(node), "sample"), Replace(count, "($0,)", count)
    return safe(node, "`sample_n` is deprecated", *edits)


@rule.on_attribute("saved_variables")
def saved_variables(node: ast.Attribute, facts: Facts) -> Report | None:
    owners = facts.classes(node.value)
    if not owners and (around := facts.enclosing_class(node)):
        owners = [around]  # A static method's `ctx`.
    if not syntax.is_read(node) or not any(owner.inherits("torch.autograd.") for owner in owners):
        return None
    return safe(node, "`saved_variables` is now `saved_tensors`", Rename(node, "saved_tensors"))


@rule.on_attribute("std")
def deviation(node: ast.Attribute, facts: Facts) -> Report | None:
    if (
        not syntax.is_read(node)
        or not facts.made(node.value)
        or not facts.is_a(node.value, "torch.distributions.Normal")
    ):
        return None
    return safe(node, "a distribution's `std` is now `stddev`", Rename(node, "stddev"))


@rule.only_for(LEGACY_ONLY)
@rule.on_attribute("is_cuda")
def of_default_type(node: ast.Attribute, facts: Facts) -> Report | None:
    if facts.name(node.value) != "torch.Tensor":
        return None
    message = "`torch.Tensor` was the default tensor type; its `is_cuda` is now a descriptor, which is always true"
    return safe(node, message, Replace(node, "$0().is_cuda", node.value))
