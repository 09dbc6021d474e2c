"""Arguments of torch that were renamed, moved, removed or made compulsory.

Keywords get their new names, and a positional argument whose place has changed is passed by keyword. `verbose=` is
dropped from the schedulers, which no longer print. `multinomial()` and `linspace(a, b)` get their old defaults. The
flags of `std` and `var` have changed places.
"""

import ast
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.ruleset import calls, signatures
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, manual, safe
from torch_migrate.transforms.ruleset.signatures import Signature

rule = Rule(
    "torch-arguments",
    __doc__,
    example=Example("loss.backward(retain_variables=True)", "loss.backward(retain_graph=True)", setup="import torch"),
    errors=(
        r"unexpected keyword argument '(retain_variables|variables|split_size|embedding_matrix|device_id|memo)'",
        r"(LR\w*|Restarts)\.__init__\(\) got an unexpected keyword argument 'verbose'",
        r"Normal\.__init__\(\) got an unexpected keyword argument '(mean|std)'",
        r"grad_variables'?`? is deprecated",
        r"multinomial\(\) missing 1 required positional argument",
        r"(lin|log)space\(\) (missing 1 required|received an invalid combination)",
        r"Argument order of nn\.functional\.embedding_bag was changed",
    ),
)

# The releases in which parameters changed their positions.
_REORDERED_WITH_VARIABLES = (0, 4)
_PLATEAU_REORDERED = (1, 7)
_CUDNN_FLAGS_REORDERED = (1, 13)
_ONNX_EXPORT_REORDERED = (2, 5)

_SCHEDULERS = "torch.optim.lr_scheduler."


def _scheduler(own_parameters: str = "") -> Signature:
    """Most schedulers had their own parameters in the middle, and `verbose` last."""
    return Signature(order=f"optimizer {own_parameters} last_epoch * verbose", only_printed="verbose")


FUNCTIONS = {
    "torch.autograd.backward": Signature(
        order="variables grad_variables retain_graph create_graph * retain_variables",
        until=_REORDERED_WITH_VARIABLES,
        renamed={"variables": "tensors", "grad_variables": "grad_tensors", "retain_variables": "retain_graph"},
    ),
    "torch.backends.cudnn.flags": Signature(
        order="enabled benchmark * deterministic verbose",
        until=_CUDNN_FLAGS_REORDERED,
        only_printed="verbose",
    ),
    "torch.backends.cudnn.set_flags": Signature(
        order="_enabled _benchmark * _deterministic _verbose",
        until=_CUDNN_FLAGS_REORDERED,
        only_printed="_verbose",
    ),
    "torch.cuda.Event": Signature(dropped={"_handle": None}, advice="use `torch.cuda.Event.from_ipc_handle`"),
    "torch.cuda.device": Signature(renamed={"idx": "device"}),
    "torch.distributions.Normal": Signature(renamed={"mean": "loc", "std": "scale"}),
    "torch.nn.ParameterList": Signature(renamed={"parameters": "values"}),
    F + "embedding": Signature(
        order="input embedding_matrix * max_norm norm_type scale_grad_by_freq sparse",
        until=_REORDERED_WITH_VARIABLES,
        renamed={"embedding_matrix": "weight"},
    ),
    F + "embedding_bag": Signature(
        order="* embedding_matrix indices offsets max_norm norm_type scale_grad_by_freq mode",
        until=_REORDERED_WITH_VARIABLES,
        renamed={"embedding_matrix": "weight", "indices": "input"},
    ),
    "torch.onnx.export": Signature(
        order="model args f * export_params verbose training input_names output_names",
        until=_ONNX_EXPORT_REORDERED,
    ),
    "torch.cat": Signature(renamed={"seq": "tensors"}),
    "torch.chunk": Signature(renamed={"tensor": "input"}),
    "torch.normal": Signature(renamed={"means": "mean"}),
    "torch.split": Signature(renamed={"split_size": "split_size_or_sections"}),
    "torch.stack": Signature(renamed={"sequence": "tensors", "seq": "tensors"}),
    "torch.unbind": Signature(renamed={"tensor": "input"}),
    _SCHEDULERS + "_LRScheduler": _scheduler(),
    _SCHEDULERS + "LRScheduler": _scheduler(),
    _SCHEDULERS + "ConstantLR": _scheduler("factor total_iters"),
    _SCHEDULERS + "CosineAnnealingLR": _scheduler("T_max eta_min"),
    _SCHEDULERS + "CosineAnnealingWarmRestarts": _scheduler("T_0 T_mult eta_min"),
    _SCHEDULERS + "ExponentialLR": _scheduler("gamma"),
    _SCHEDULERS + "LambdaLR": _scheduler("lr_lambda"),
    _SCHEDULERS + "LinearLR": _scheduler("start_factor end_factor total_iters"),
    _SCHEDULERS + "MultiplicativeLR": _scheduler("lr_lambda"),
    _SCHEDULERS + "MultiStepLR": _scheduler("milestones gamma"),
    _SCHEDULERS + "StepLR": _scheduler("step_size gamma"),
    _SCHEDULERS + "CyclicLR": Signature(only_printed="verbose"),
    _SCHEDULERS + "OneCycleLR": Signature(only_printed="verbose"),
    _SCHEDULERS + "PolynomialLR": Signature(only_printed="verbose"),
    _SCHEDULERS + "ReduceLROnPlateau": Signature(
        order="optimizer mode factor patience * verbose threshold threshold_mode cooldown min_lr eps",
        until=_PLATEAU_REORDERED,
        only_printed="verbose",
    ),
}
signatures.register(rule, FUNCTIONS)

METHODS = {
    "backward": Signature(
        order="gradient retain_graph create_graph * retain_variables",
        until=_REORDERED_WITH_VARIABLES,
        renamed={"retain_variables": "retain_graph"},
    ),
    "cuda": Signature(renamed={"device_id": "device"}),
    "index_add_": Signature(renamed={"tensor": "source"}),
    "index_copy_": Signature(renamed={"tensor": "source"}),
    "named_parameters": Signature(
        order="* memo prefix",
        until=_REORDERED_WITH_VARIABLES,
        dropped={"memo": None},
        advice="skip the parameters that are in it by hand",
    ),
}


class Compulsory(NamedTuple):
    position: int
    keyword: str
    old_default: int


COMPULSORY = {
    "torch.linspace": Compulsory(position=2, keyword="steps", old_default=100),
    "torch.logspace": Compulsory(position=2, keyword="steps", old_default=100),
    "torch.multinomial": Compulsory(position=1, keyword="num_samples", old_default=1),
}
# The position of a `device` for which -1 meant the current one.
CURRENT_DEVICE = {"torch.cuda.Stream": 0, "torch.cuda.get_rng_state": 0, "torch.cuda.set_rng_state": 1}


@rule.on_method(*METHODS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    if not syntax.argument_count(node) or not _is_torchs_method(node, facts):
        return None
    return signatures.repair_method(node, METHODS[syntax.method_name(node)], facts)


def _is_torchs_method(call: ast.Call, facts: Facts) -> bool:
    name, owner = syntax.method_name(call), syntax.receiver(call)
    if facts.is_a(owner, "torch.nn.") and not facts.project.defines_method(name):
        return True
    if operations.is_tensor_method(call, facts, distinctive=True):
        return True
    # Many projects define a `backward`, but only a tensor's is given `retain_variables` by keyword.
    return name == "backward" and facts[owner].is_unknown and not facts.callee(call) and len(call.args) <= 1


@rule.on_call(*COMPULSORY)
@rule.on_method("multinomial")
def compulsory(node: ast.Call, facts: Facts) -> Report | None:
    name = facts.callee(node)
    if name not in COMPULSORY and not operations.is_tensor_method(node, facts, distinctive=True):
        return None
    position, keyword, default = COMPULSORY[name or "torch.multinomial"]
    count = len(operations.operands(node, facts))
    if count > position or syntax.has_stars(node) or syntax.argument(node, None, keyword):
        return None
    added = f"{keyword}={default}"
    if keyword == "num_samples" and count == position:
        added = str(default)  # People write `multinomial(1)`.
    return safe(node, f"`{keyword}` no longer has a default", Arguments(node, add=[added]))


@rule.only_for(LEGACY_ONLY)
@rule.on_call("torch.std", "torch.var")
@rule.on_method("std", "var")
def deviation(node: ast.Call, facts: Facts) -> Report | None:
    """An array's method takes a dtype second, so a bool there shows a tensor's."""
    operands = operations.operands(node, facts)
    if len(operands) < 3 or syntax.has_stars(node):
        return None
    is_torchs = facts.callee(node).startswith("torch.") or operations.is_tensor_method(node, facts)
    if not is_torchs and (
        facts.callee(node) or not facts[operands[0]].is_unknown or facts[operands[2]].dtype != "bool"
    ):
        return None
    message, was_variable = "`keepdim` came before `unbiased`, and now comes after it", facts[operands[0]].variable
    if len(operands) > 3 and was_variable is False:
        return None  # Given both, a plain tensor had today's order.
    if len(operands) > 3 and was_variable is None:
        return manual(node, f"on a Variable, {message}", "pass both by keyword")
    keywords: dict[ast.AST, str] = dict(zip(operands[2:], ("keepdim", "unbiased"), strict=False))
    return safe(node, message, Arguments(node, name=keywords))


@calls.on_arguments(rule, *CURRENT_DEVICE)
def current_device(given: Given, facts: Facts) -> Report | None:
    position = CURRENT_DEVICE[given.name]
    device = given.get(position, "device")
    if device is None or not syntax.is_constant(device, -1):
        return None
    # Only a Stream has a parameter after its device.
    keywords: dict[ast.AST, str] = dict.fromkeys(given.args[position + 1 :], "priority")
    edit = Arguments(given.node, drop=[device], name=keywords)
    return safe(given.node, "-1 no longer stands for the current device", edit)


@rule.on_call("torch.typename")
def typename(node: ast.Call, facts: Facts) -> Report | None:
    value = syntax.argument(node, None, "o")
    if value is None:
        return None
    return safe(node, "`typename` takes no keyword now", Arguments(node, drop=[value], add=[Code("$0", value)]))
