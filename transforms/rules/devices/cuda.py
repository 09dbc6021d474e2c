"""Code that calls `.cuda()` whatever the machine cannot run without a GPU.

It is made to use a GPU where there is one. A call behind the user's own switch (`if args.cuda:`), or one that names a
device other than the first, is left alone, and so is code for torch 2.
"""

import ast

from torch_migrate.transforms.domain.classes import is_layer
from torch_migrate.transforms.domain.dtypes import CASTS, type_named
from torch_migrate.transforms.facts import Facts, flow, guards, syntax
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Enclose, Helper, Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, safe

rule = Rule(
    "cuda",
    __doc__,
    example=Example(
        "import torch\nmodel.cuda()",
        'import torch\n\ndevice = torch.device("cuda" if torch.cuda.is_available() else "cpu")\n\nmodel.to(device)',
    ),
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
CURRENT_SINCE = (2, 0)  # Such code was written with `device` at hand, and chose to need a GPU.
_TYPES = tuple(f"torch.cuda.{name.title()}Tensor" for name in CASTS)


def _applies(node: ast.AST, facts: Facts) -> bool:
    return facts.era.release < CURRENT_SINCE and not guards.is_behind_gpu_switch(node, facts)


def _device(node: ast.AST, facts: Facts) -> Code:
    if facts.has_device(node):
        return Code("device")
    if facts.words.in_group("CUDA_VISIBLE_DEVICES"):
        # Asking for a GPU at import time would come before the script has chosen which ones are visible.
        return Code(CHOICE)
    return Code("${device}", DEVICE)


@rule.on_method("cuda")
def move(node: ast.Call, facts: Facts) -> Report | None:
    if not _is_torchs(syntax.receiver(node), facts) or not _is_for_first_gpu(node) or not _applies(node, facts):
        return None
    index = syntax.argument(node, 0, "device", "device_id")
    arguments = Arguments(node, drop=[index] if index else [], add=[_device(node, facts)])
    doubt = "no device is among the keyword arguments" if syntax.has_stars(node) else None
    return fix(node, MESSAGE, doubt, Rename(syntax.method_of(node), "to"), arguments)


def _is_torchs(owner: ast.expr, facts: Facts) -> bool:
    """Its `cuda` is that of a tensor or a layer, and not one that the project defines."""
    value = facts[owner]
    if facts.has_own(owner, "cuda"):
        return False
    if value.is_tensor or (value.refs and all(map(is_layer, value.refs))):
        return True
    return value.is_unknown and not facts.project.defines_method("cuda")


def _is_for_first_gpu(call: ast.Call) -> bool:
    if len(call.args) > 1:
        return False
    index = syntax.argument(call, 0, "device", "device_id")
    if index is None:
        return not call.args  # Otherwise it has `*args`, which may name any device.
    return syntax.is_constant(index, 0, None)


@rule.on_name(*_TYPES)
def tensor_type(node: ast.AST, facts: Facts) -> Report | None:
    if not isinstance(node, ast.Attribute) or not flow.is_written_out(node, facts) or not _applies(node, facts):
        return None
    user = flow.user(node, facts)
    if isinstance(user, ast.Compare) or facts.callee(user) == "builtins.isinstance":
        return None  # A test needs no GPU.
    if facts.callee(facts.parents[node]) == "torch.set_default_tensor_type":
        return None  # The whole statement is put under a test.
    on_cpu = "${" + facts.name(node).replace("cuda.", "") + "}"
    if call := flow.call_of(node, facts):
        return safe(node, MESSAGE, Replace(node, on_cpu), append(call, ".to($1)", _device(node, facts)))
    return safe(node, MESSAGE, Replace(node, f"$0 if ${{torch.cuda.is_available}}() else {on_cpu}", node))


@rule.on_call("torch.cuda.set_device", "torch.cuda.synchronize", "torch.set_default_tensor_type")
def statement(node: ast.Call, facts: Facts) -> Report | None:
    whole = flow.as_statement(node, facts)
    if whole is None or not _applies(node, facts):
        return None
    if not facts.era.legacy and not facts.words.files_that_call("cuda"):
        return None  # The rest of it places its tensors in some other way, and still needs a GPU.
    sets_type = facts.callee(node) == "torch.set_default_tensor_type"
    if sets_type and not any(_is_gpu_type(arg, facts) for arg in node.args):
        return None
    return safe(node, MESSAGE, Enclose(whole, whole, IF_AVAILABLE))


def _is_gpu_type(node: ast.expr, facts: Facts) -> bool:
    named = type_named(facts[node])
    return named is not None and named[1] == "gpu"
