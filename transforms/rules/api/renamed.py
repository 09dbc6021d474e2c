"""Functions, classes and methods of torch that have another name or home now.

`nn.init` and `clip_grad_norm` gained an underscore, `F.upsample` became `F.interpolate`, and `torch._six` is gone.
The old name is replaced wherever it stands: called, imported or passed as a value.
"""

import ast

from torch_migrate.transforms.domain.objects import Instance
from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.calls import F
from torch_migrate.transforms.ruleset.edits import Arguments, DropImport, Helper, MoveImport, Rename, Replace
from torch_migrate.transforms.ruleset.renames import Fate, Inlined, Renamed
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, safe

rule = Rule(
    "torch-renamed",
    __doc__,
    example=("nn.init.xavier_uniform(layer.weight)", "nn.init.xavier_uniform_(layer.weight)"),
    errors=(
        r"nn\.init\.\w+`? is now deprecated in favor of",
        r"clip_grad_norm`? is now deprecated",
        r"upsample\w*`? is deprecated",
        r"non-inplace resize(_as)? is deprecated",
        r"saved_variables'?`? is deprecated",
        r"No module named 'torch\._six'",
        r"cannot import name '\w+' from 'torch\._six'",
        r"cannot import name '(zero_gradients|pin_memory_batch|_accumulate)'",
        r"'Tensor' object has no attribute '(masked_copy_?|ones_like|zeros_like)'",
    ),
)

_INITS = (
    "constant dirac eye kaiming_normal kaiming_uniform normal orthogonal sparse uniform xavier_normal xavier_uniform"
)
_LOADER = "torch.utils.data.dataloader."
NAMES = {
    **{f"torch.nn.init.{name}": f"torch.nn.init.{name}_" for name in _INITS.split()},
    "torch.nn.utils.clip_grad_norm": "torch.nn.utils.clip_grad_norm_",
    "torch.nn.NLLLoss2d": "torch.nn.NLLLoss",
    F + "upsample": F + "interpolate",
    F + "upsample_nearest": F + "interpolate",
    "torch.btriunpack": "torch.lu_unpack",
    "torch.cuda.memory_cached": "torch.cuda.memory_reserved",
    "torch.cuda.max_memory_cached": "torch.cuda.max_memory_reserved",
    "torch._utils._accumulate": "itertools.accumulate",
    _LOADER + "pin_memory_batch": "torch.utils.data._utils.pin_memory.pin_memory",
    "torch._six.container_abcs": "collections.abc",
    "torch._six.inf": "math.inf",
    "torch._six.nan": "math.nan",
    "torch._six.queue": "queue",
    "torch._six.builtins": "builtins",
}
# These work today without a warning, so later code is left alone.
LEGACY_NAMES = {F + "sigmoid": "torch.sigmoid", F + "tanh": "torch.tanh"}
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
# What has no name any more, and the code to write in its place.
STAND_INS: dict[str, str | Helper] = {
    **{home + "string_classes": "(str, bytes)" for home in ("torch._six.", _LOADER)},
    **{home + "int_classes": "int" for home in ("torch._six.", _LOADER)},
    "torch._six.imap": "map",
    "torch._six.FileNotFoundError": "FileNotFoundError",
    "torch._six.PY2": "False",
    "torch._six.PY3": "True",
    "torch._six.PY37": "True",
    "torch.autograd.gradcheck.zero_gradients": _ZERO_GRADIENTS,
}
METHODS = {
    "masked_copy": "masked_scatter",
    "masked_copy_": "masked_scatter_",
    "resize": "reshape",
    "resize_as": "reshape_as",
}


def _is_legacy(node: ast.AST, facts: Facts) -> bool:
    return facts.era.legacy


def _is_given_no_children(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    return not (isinstance(parent, ast.Call) and parent.keywords)


TABLE: dict[str, Fate] = {
    **{old: Renamed(new) for old, new in NAMES.items()},
    **{old: Renamed(new, when=_is_legacy) for old, new in LEGACY_NAMES.items()},
    "torch.nn.Container": Renamed("torch.nn.Module", when=_is_given_no_children),
    "torch.autograd.variable": Renamed("torch.tensor", when=flow.is_callee),  # It is also a module.
    **{old: Inlined(code) for old, code in STAND_INS.items()},
}
renames.register(rule, TABLE)


@rule.on_name("torch._six")
def six_itself(node: ast.AST, facts: Facts) -> Report | None:
    if not isinstance(node, ast.alias):
        return None
    binds_torch = node.name == "torch._six" and not node.asname
    return safe(node, "`torch._six` is gone", MoveImport(node, "torch") if binds_torch else DropImport(node))


@rule.on_call(F + "upsample_bilinear")
def upsample_bilinear(node: ast.Call, facts: Facts) -> Report:
    mode = Arguments(node, add=['mode="bilinear"', "align_corners=True"])
    return safe(node, "`upsample_bilinear` is deprecated", Replace(node.func, f"${{{F}interpolate}}"), mode)


@rule.on_method(*METHODS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    old = syntax.method_name(node)
    if not operations.is_tensor_method(node, facts, distinctive=old != "resize"):
        return None
    doubt = (
        "as far as its origin is known, it is a tensor"
        if old == "resize" and not facts[syntax.receiver(node)].sure
        else None
    )
    return fix(node, f"`{old}` is now `{METHODS[old]}`", doubt, Rename(syntax.method_of(node), METHODS[old]))


@rule.on_method("ones_like", "zeros_like")
def like(node: ast.Call, facts: Facts) -> Report | None:
    if node.args or node.keywords or not operations.is_tensor_method(node, facts, distinctive=True):
        return None
    name = syntax.method_name(node)
    return safe(node, f"`{name}` is no longer a method", Replace(node, f"${{torch.{name}}}($0)", syntax.receiver(node)))


@rule.on_method("sample_n")
def sample_n(node: ast.Call, facts: Facts) -> Report | None:
    owner = syntax.receiver(node)
    if len(node.args) != 1 or not facts.made(owner) or not facts.is_a(owner, "torch.distributions."):
        return None
    count = node.args[0]
    return safe(
        node, "`sample_n` is deprecated", Rename(syntax.method_of(node), "sample"), Replace(count, "($0,)", count)
    )


@rule.on_attribute("saved_variables")
def saved_variables(node: ast.Attribute, facts: Facts) -> Report | None:
    cls = facts.enclosing_class(node)
    owners = [ref.cls for ref in facts[node.value].refs if isinstance(ref, Instance)] or ([cls] if cls else [])
    if not isinstance(node.ctx, ast.Load) or not any(owner.inherits("torch.autograd.") for owner in owners):
        return None
    return safe(node, "`saved_variables` is now `saved_tensors`", Rename(node, "saved_tensors"))
