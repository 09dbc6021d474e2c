"""Code that calls `.cuda()` whatever the machine cannot run without a GPU.

It is made to use a GPU where there is one. A GPU that is chosen by a variable, as in `.cuda(CARD)`, is still chosen by
it. A call behind the user's own switch (`if args.cuda:`) is left alone, and so is code for torch 2, and a file that
spreads its work over GPUs with `.cuda(1)`.
"""

import ast

from torch_migrate.transforms.domain.classes import is_layer
from torch_migrate.transforms.domain.dtypes import CASTS, type_named
from torch_migrate.transforms.domain.objects import Function
from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, flow, guards, identity, syntax
from torch_migrate.transforms.rules.devices._destination import Destination, current_gpu, index_of, numbered_gpu
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Enclose, Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, safe

rule = Rule(
    "cuda",
    __doc__,
    example=Example(
        "import torch\nmodel.cuda()",
        'import torch\n\ndevice = torch.device("cuda" if torch.cuda.is_available() else "cpu")\n\nmodel.to(device)',
    ),
    errors=(
        r"Cannot access accelerator device when none is available",
        r"Torch not compiled with CUDA enabled",
        r"Found no NVIDIA driver",
        r"No CUDA GPUs are available",
        r"type torch\.cuda\.\w+Tensor not available",
        r"has no attribute '_cuda_setDevice'",
    ),
)

IF_AVAILABLE = Code("if ${torch.cuda.is_available}():")
MESSAGE = "this needs a GPU"
_TYPES = tuple(f"torch.cuda.{name.title()}Tensor" for name in CASTS)


def _applies(node: ast.AST, facts: Facts) -> bool:
    """Modern code was written with `device` at hand, and chose to need a GPU."""
    return not facts.era.modern and not guards.is_behind_gpu_switch(node, facts)


@rule.on_method("cuda")
def move(node: ast.Call, facts: Facts) -> Report | None:
    if not _is_torchs(syntax.receiver(node), facts) or not _applies(node, facts):
        return None
    device = _destination(node, facts)
    if device is None:
        return None
    index = index_of(node)
    # A storage's `to` takes nothing by position.
    argument = Code("device=$0", device.code) if _is_in_map_location(node, facts) else device.code
    arguments = Arguments(node, drop=[index] if index else [], add=[argument])
    doubt = "no device is among the keyword arguments" if syntax.has_stars(node) else None
    return fix(node, MESSAGE, doubt, Rename(syntax.method_of(node), "to"), arguments, *device.definition)


def _is_in_map_location(node: ast.AST, facts: Facts) -> bool:
    """Its function is what some `torch.load` of this file gives each storage to."""
    loads = (call for call in facts.words.calls_in_file("load") if facts.callee(call) == "torch.load")
    places = filter(None, (syntax.argument(call, 1, "map_location") for call in loads))
    around = set(facts.ancestors(node))
    return any(isinstance(ref, Function) and ref.node in around for place in places for ref in facts[place].refs)


def _is_torchs(owner: ast.expr, facts: Facts) -> bool:
    """Its `cuda` is that of a tensor or a layer, and not one that the project defines."""
    value = facts[owner]
    if facts.has_own(owner, "cuda"):
        return False
    if value.is_tensor or (value.refs and all(map(is_layer, value.refs))):
        return True
    return value.is_unknown and not facts.project.defines_method("cuda")


def _destination(call: ast.Call, facts: Facts) -> Destination | None:
    index = index_of(call)
    if len(call.args) > 1 or (index is None and call.args):
        return None  # It has a flag by position, or `*args`, which may name any device.
    if index is None or syntax.is_constant(index, None):
        return current_gpu(call, facts)
    if not all(value.is_proved and (value.is_none or _is_ordinal(value)) for value in facts.variants(index)):
        return None  # It may be a device, or the name of one.
    if not isinstance(index, ast.Constant):
        return numbered_gpu(index, facts)
    indices = map(index_of, facts.words.calls_in_file("cuda"))
    if any(isinstance(other, ast.Constant) and other.value for other in indices):
        return None
    if _may_choose_another_gpu(facts):
        return numbered_gpu(index, facts)
    return current_gpu(call, facts)


def _is_ordinal(value: Value) -> bool:
    return value.is_number and value.dtype == "long" and (value.integer or 0) >= 0


def _may_choose_another_gpu(facts: Facts) -> bool:
    """Then the current GPU, which is what "cuda" means, need not be the first."""
    choices = (syntax.argument(call, 0, "device") for call in facts.words.calls_in_file("set_device"))
    return not all(syntax.is_constant(choice, 0) for choice in choices)


@rule.on_name(*_TYPES)
def tensor_type(node: ast.AST, facts: Facts) -> Report | None:
    if not isinstance(node, ast.Attribute) or not flow.is_written_out(node, facts) or not _applies(node, facts):
        return None
    if not _may_make_tensors(node, facts):
        return None
    if facts.callee(facts.parents[node]) == "torch.set_default_tensor_type":
        return None  # The whole statement is put under a test.
    on_cpu = "${" + facts.name(node).replace("cuda.", "") + "}"
    if call := flow.call_of(node, facts):
        device = current_gpu(node, facts)
        return safe(node, MESSAGE, Replace(node, on_cpu), append(call, ".to($1)", device.code), *device.definition)
    if report := _cast_and_moved(node, facts):
        return report
    return safe(node, MESSAGE, Replace(node, f"$0 if ${{torch.cuda.is_available}}() else {on_cpu}", node))


def _cast_and_moved(tensor_type: ast.Attribute, facts: Facts) -> Report | None:
    """`x.type(torch.cuda.LongTensor)` is `x.to(device, torch.long)`, in a file that uses one GPU."""
    cast = facts.parents[tensor_type]
    if not isinstance(cast, ast.Call) or syntax.method_name(cast) != "type" or syntax.argument_count(cast) > 1:
        return None
    named = type_named(facts[tensor_type])
    if (
        named is None
        or not facts[syntax.receiver(cast)].is_tensor
        or any(map(index_of, facts.words.calls_in_file("cuda")))
    ):
        return None
    device = current_gpu(tensor_type, facts)
    arguments = Arguments(cast, drop=[tensor_type], add=[device.code, Code(f"${{torch.{named.dtype}}}")])
    return safe(tensor_type, MESSAGE, Rename(syntax.method_of(cast), "to"), arguments, *device.definition)


def _may_make_tensors(tensor_type: ast.AST, facts: Facts) -> bool:
    """Just naming the type, to test for it or in a table of types, needs no GPU."""
    if facts.is_in_annotation(tensor_type) or flow.next_attribute(tensor_type, facts):
        return False
    if identity.is_listed(tensor_type, facts):
        return False
    if not identity.is_compared(tensor_type, facts):
        return True
    variable = flow.bound_to(tensor_type, facts)
    mentions = facts.mentions[variable.id] if variable else []
    return any(flow.is_callee(use, facts) or syntax.method_name(facts.parents[use]) == "type" for use in mentions)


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
