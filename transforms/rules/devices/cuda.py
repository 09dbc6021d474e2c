"""Code that calls `.cuda()` whatever the machine cannot run without a GPU.

It is made to use a GPU where there is one. A call behind the user's own switch (`if args.cuda:`), or one that names a
device other than the first, is left alone, and so is code for torch 2.
"""

import ast

from torch_migrate.transforms.domain import classes
from torch_migrate.transforms.domain.dtypes import CASTS
from torch_migrate.transforms.domain.objects import Instance
from torch_migrate.transforms.facts import Facts, flow, guards, syntax
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Enclose, Helper, Rename, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, safe

rule = Rule(
    "cuda",
    __doc__,
    example=("model.cuda()", 'device = torch.device("cuda" if torch.cuda.is_available() else "cpu")\nmodel.to(device)'),
    errors=(
        r"Torch not compiled with CUDA enabled",
        r"Found no NVIDIA driver",
        r"No CUDA GPUs are available",
        r"type torch\.cuda\.\w+Tensor not available",
        r"has no attribute '_cuda_setDevice'",
    ),
)

CHOICE = '"cuda" if ${torch.cuda.is_available}() else "cpu"'
DEVICE = Helper("device", f"$name = ${{torch.device}}({CHOICE})")
IF_AVAILABLE = Code("if ${torch.cuda.is_available}():")
MESSAGE = "this needs a GPU"
_TYPES = tuple(f"torch.cuda.{name.title()}Tensor" for name in CASTS)


def _applies(node: ast.AST, facts: Facts) -> bool:
    return facts.era.release < (2, 0) and not guards.is_behind_gpu_switch(node, facts)


def _device(node: ast.AST, facts: Facts) -> Code:
    if facts.has_device(node):
        return Code("device")
    # Asking for a GPU at import time would come before the script has chosen which ones are visible.
    return Code(CHOICE) if facts.words.in_group("CUDA_VISIBLE_DEVICES") else Code("${device}", DEVICE)


@rule.on_method("cuda")
def move(node: ast.Call, facts: Facts) -> Report | None:
    value = facts[syntax.receiver(node)]
    if any(isinstance(ref, Instance) and ref.cls.member("cuda") for ref in value.refs):
        return None
    is_torchs = value.is_tensor or (bool(value.refs) and all(map(classes.is_layer, value.refs)))
    if not is_torchs and not (value.is_unknown and not facts.project.defines_method("cuda")):
        return None
    index = syntax.argument(node, 0, "device", "device_id")
    if (
        (index and not syntax.is_constant(index, 0, None))
        or len(node.args) > 1
        or (node.args and not index)
        or not _applies(node, facts)
    ):
        return None
    doubt = "no device is among the keyword arguments" if syntax.has_stars(node) else None
    return fix(
        node,
        MESSAGE,
        doubt,
        Rename(syntax.method_of(node), "to"),
        Arguments(node, drop=[index] if index else [], add=[_device(node, facts)]),
    )


@rule.on_name(*_TYPES)
def tensor_type(node: ast.AST, facts: Facts) -> Report | None:
    parent = facts.parents[node]
    outer = facts.parents.get(parent) if isinstance(parent, ast.Tuple) else parent
    if (
        not isinstance(node, ast.Attribute)
        or facts.callee(outer) == "builtins.isinstance"
        or isinstance(outer, ast.Compare)
        or not _applies(node, facts)
    ):
        return None
    if facts.callee(parent) == "torch.set_default_tensor_type" or not facts.name(node.value):
        return None
    plain = "${" + facts.name(node).replace("cuda.", "") + "}"
    if flow.is_callee(node, facts):
        return safe(node, MESSAGE, Replace(node, plain), Replace(parent, "$0.to($1)", parent, _device(node, facts)))
    return safe(node, MESSAGE, Replace(node, f"$0 if ${{torch.cuda.is_available}}() else {plain}", node))


@rule.on_call("torch.cuda.set_device", "torch.cuda.synchronize", "torch.set_default_tensor_type")
def statement(node: ast.Call, facts: Facts) -> Report | None:
    whole = facts.parents[node]
    if not isinstance(whole, ast.Expr) or not _applies(node, facts):
        return None
    if not facts.era.legacy and not facts.words.in_group(".cuda()"):
        return None  # The rest of it places its tensors in some other way, and still needs a GPU.
    if facts.callee(node).endswith("type") and not any("cuda" in ast.unparse(arg) for arg in node.args):
        return None
    return safe(node, MESSAGE, Enclose(whole, whole, IF_AVAILABLE))
