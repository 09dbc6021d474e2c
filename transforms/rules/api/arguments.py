"""Arguments of torch that were renamed, moved, removed or made compulsory.

Keywords get their new names, and a positional argument whose place has changed is passed by keyword. `verbose=` is
dropped from the schedulers, which no longer print. `multinomial()` and `linspace(a, b)` get their old defaults.
"""

import ast

from torch_migrate.transforms.facts import Facts, operations, syntax
from torch_migrate.transforms.ruleset import calls, signatures
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import Report, Rule, safe
from torch_migrate.transforms.ruleset.signatures import Signature

rule = Rule(
    "torch-arguments",
    __doc__,
    example=("loss.backward(retain_variables=True)", "loss.backward(retain_graph=True)"),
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


_LEGACY_ORDER = (0, 4)
_SCHEDULERS = "torch.optim.lr_scheduler."
_RETAIN = {"retain_variables": "retain_graph"}
_BEFORE_VERBOSE = {
    "_LRScheduler": "",
    "LRScheduler": "",
    "LambdaLR": "lr_lambda",
    "MultiplicativeLR": "lr_lambda",
    "StepLR": "step_size gamma",
    "MultiStepLR": "milestones gamma",
    "ExponentialLR": "gamma",
    "CosineAnnealingLR": "T_max eta_min",
    "CosineAnnealingWarmRestarts": "T_0 T_mult eta_min",
    "ConstantLR": "factor total_iters",
    "LinearLR": "start_factor end_factor total_iters",
}
FUNCTIONS = {
    "torch.autograd.backward": Signature(
        "variables grad_variables retain_graph create_graph * retain_variables",
        until=_LEGACY_ORDER,
        renamed={"variables": "tensors", "grad_variables": "grad_tensors", **_RETAIN},
    ),
    "torch.backends.cudnn.flags": Signature(
        "enabled benchmark * deterministic verbose", only_printed="verbose", until=(1, 13)
    ),
    "torch.backends.cudnn.set_flags": Signature(
        "_enabled _benchmark * _deterministic _verbose", only_printed="_verbose", until=(1, 13)
    ),
    "torch.cuda.Event": Signature(dropped={"_handle": None}, advice="use `torch.cuda.Event.from_ipc_handle`"),
    "torch.cuda.device": Signature(renamed={"idx": "device"}),
    "torch.distributions.Normal": Signature(renamed={"mean": "loc", "std": "scale"}),
    "torch.nn.ParameterList": Signature(renamed={"parameters": "values"}),
    F + "embedding": Signature(
        "input embedding_matrix * max_norm norm_type scale_grad_by_freq sparse",
        until=_LEGACY_ORDER,
        renamed={"embedding_matrix": "weight"},
    ),
    F + "embedding_bag": Signature(
        "* embedding_matrix indices offsets max_norm norm_type scale_grad_by_freq mode",
        until=_LEGACY_ORDER,
        renamed={"embedding_matrix": "weight", "indices": "input"},
    ),
    "torch.onnx.export": Signature(
        "model args f * export_params verbose training input_names output_names", until=(2, 5)
    ),
    "torch.split": Signature(renamed={"split_size": "split_size_or_sections"}),
    "torch.cat": Signature(renamed={"seq": "tensors"}),
    "torch.stack": Signature(renamed={"sequence": "tensors", "seq": "tensors"}),
    "torch.normal": Signature(renamed={"means": "mean"}),
    **{f"torch.{name}": Signature(renamed={"tensor": "input"}) for name in ("chunk", "unbind")},
    _SCHEDULERS + "ReduceLROnPlateau": Signature(
        "optimizer mode factor patience * verbose threshold threshold_mode cooldown min_lr eps",
        until=(1, 7),
        only_printed="verbose",
    ),
    **{
        _SCHEDULERS + name: Signature(f"optimizer {own} last_epoch * verbose", only_printed="verbose")
        for name, own in _BEFORE_VERBOSE.items()
    },
    **{_SCHEDULERS + name: Signature(only_printed="verbose") for name in ("OneCycleLR", "CyclicLR", "PolynomialLR")},
}
METHODS = {
    "backward": Signature(
        "gradient retain_graph create_graph * retain_variables", until=_LEGACY_ORDER, renamed=_RETAIN
    ),
    "cuda": Signature(renamed={"device_id": "device"}),
    "index_add_": Signature(renamed={"tensor": "source"}),
    "index_copy_": Signature(renamed={"tensor": "source"}),
    "named_parameters": Signature(
        "* memo prefix",
        until=_LEGACY_ORDER,
        dropped={"memo": None},
        advice="skip the parameters that are in it by hand",
    ),
}
# The position and the old default of an argument that must be given now.
COMPULSORY = {
    "torch.linspace": (2, "steps", 100),
    "torch.logspace": (2, "steps", 100),
    "torch.multinomial": (1, "num_samples", 1),
}
# The position of a `device` for which -1 meant the current one.
CURRENT_DEVICE = {"torch.cuda.Stream": 0, "torch.cuda.get_rng_state": 0, "torch.cuda.set_rng_state": 1}


signatures.register(rule, FUNCTIONS)


@rule.on_method(*METHODS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    name = syntax.method_name(node)
    if not node.args and not node.keywords:
        return None
    is_layer = not facts.project.defines_method(name) and facts.is_a(syntax.receiver(node), "torch.nn.")
    is_old_backward = name == "backward" and facts[syntax.receiver(node)].is_unknown and not facts.callee(node)
    if (
        is_layer
        or operations.is_tensor_method(node, facts, distinctive=True)
        or (is_old_backward and len(node.args) < 2)
    ):
        return signatures.repair_method(node, METHODS[name], facts)
    return None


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
    added = str(default) if keyword == "num_samples" and count == position else f"{keyword}={default}"
    return safe(node, f"`{keyword}` no longer has a default", Arguments(node, add=[added]))


@calls.on_arguments(rule, *CURRENT_DEVICE)
def current_device(given: Given, facts: Facts) -> Report | None:
    position = CURRENT_DEVICE[given.name]
    device = given.get(position, "device")
    if device is None or not syntax.is_constant(device, -1):
        return None
    names: dict[ast.AST, str] = dict.fromkeys(given.args[position + 1 :], "priority")
    return safe(given.node, "-1 no longer stands for the current device", Arguments(given.node, [device], names))


@rule.on_call("torch.typename")
def typename(node: ast.Call, facts: Facts) -> Report | None:
    value = syntax.argument(node, None, "o")
    if value is None:
        return None
    return safe(node, "`typename` takes no keyword now", Arguments(node, [value], add=[Code("$0", value)]))
