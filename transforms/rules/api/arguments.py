"""Arguments of torch that were renamed, moved, removed or made compulsory.

Keywords get their new names, and a positional argument whose place has changed is passed by keyword. `verbose=` is
dropped from the schedulers, which no longer print. `multinomial()` and `linspace(a, b)` get their old defaults.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.model import Release
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import F, Given
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import Report, Rule, fix, manual, safe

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


@dataclass(frozen=True)
class Change:
    renamed: Mapping[str, str] = field(default_factory=dict)
    order: str = ""  # The old parameters. Those after the `|` have other places since `until`.
    until: Release = (0, 4)
    silent: str = ""  # A parameter that is gone, and only made it print.
    gone: Mapping[str, str] = field(default_factory=dict)  # Other such parameters, and what to do instead.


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
    "torch.autograd.backward": Change(
        {"variables": "tensors", "grad_variables": "grad_tensors", **_RETAIN},
        "variables grad_variables retain_graph create_graph | retain_variables",
    ),
    "torch.backends.cudnn.flags": Change(
        order="enabled benchmark | deterministic verbose", silent="verbose", until=(1, 13)
    ),
    "torch.backends.cudnn.set_flags": Change(
        order="_enabled _benchmark | _deterministic _verbose", silent="_verbose", until=(1, 13)
    ),
    "torch.cuda.Event": Change(gone={"_handle": "use `torch.cuda.Event.from_ipc_handle`"}),
    "torch.cuda.device": Change({"idx": "device"}),
    "torch.distributions.Normal": Change({"mean": "loc", "std": "scale"}),
    "torch.nn.ParameterList": Change({"parameters": "values"}),
    F + "embedding": Change(
        {"embedding_matrix": "weight"}, "input embedding_matrix | max_norm norm_type scale_grad_by_freq sparse"
    ),
    F + "embedding_bag": Change(
        {"embedding_matrix": "weight", "indices": "input"},
        "| embedding_matrix indices offsets max_norm norm_type scale_grad_by_freq mode",
    ),
    "torch.onnx.export": Change(
        order="model args f | export_params verbose training input_names output_names", until=(2, 5)
    ),
    "torch.split": Change({"split_size": "split_size_or_sections"}),
    "torch.cat": Change({"seq": "tensors"}),
    "torch.stack": Change({"sequence": "tensors", "seq": "tensors"}),
    "torch.normal": Change({"means": "mean"}),
    **{f"torch.{name}": Change({"tensor": "input"}) for name in ("chunk", "unbind")},
    _SCHEDULERS + "ReduceLROnPlateau": Change(
        order="optimizer mode factor patience | verbose threshold threshold_mode cooldown min_lr eps",
        until=(1, 7),
        silent="verbose",
    ),
    **{
        _SCHEDULERS + name: Change(order=f"optimizer {own} last_epoch | verbose", until=(3, 0), silent="verbose")
        for name, own in _BEFORE_VERBOSE.items()
    },
    **{_SCHEDULERS + name: Change(silent="verbose") for name in ("OneCycleLR", "CyclicLR", "PolynomialLR")},
}
METHODS = {
    "backward": Change(_RETAIN, "gradient retain_graph create_graph | retain_variables"),
    "cuda": Change({"device_id": "device"}),
    "index_add_": Change({"tensor": "source"}),
    "index_copy_": Change({"tensor": "source"}),
    "named_parameters": Change(order="| memo prefix", gone={"memo": "skip the parameters that are in it by hand"}),
}
# The position and the old default of an argument that must be given now.
COMPULSORY = {
    "torch.linspace": (2, "steps", 100),
    "torch.logspace": (2, "steps", 100),
    "torch.multinomial": (1, "num_samples", 1),
}
# The position of a `device` for which -1 meant the current one.
CURRENT_DEVICE = {"torch.cuda.Stream": 0, "torch.cuda.get_rng_state": 0, "torch.cuda.set_rng_state": 1}


def _adapt(given: Given, change: Change, facts: Facts) -> Report | None:
    node = given.node
    steady, _, moved = (part.split() for part in change.order.partition("|"))
    passed = {keyword.value: keyword.arg for keyword in node.keywords if keyword.arg}
    late = given.args[len(steady) :]
    shows_old_order = late and moved[:1] == [change.silent] and facts[late[0]].dtype == "bool"
    # With more arguments than the old signature took, it is the new one.
    if len(late) > len(moved) or not (shows_old_order or facts.era.release < change.until):
        late = []
    if any(isinstance(arg, ast.Starred) for arg in given.args):
        if late and facts.era.legacy and change.until < (3, 0):
            return manual(node, f"the arguments of `{given.short}` have another order now", "pass them by keyword")
        late = []
    passed.update(zip(late, moved, strict=False))
    drop = [arg for arg, name in passed.items() if name == change.silent or name in change.gone]
    for arg in drop:
        if passed[arg] in change.gone and not syntax.is_constant(arg, None):
            return manual(node, f"`{given.short}` no longer takes `{passed[arg]}`", change.gone[passed[arg]])
    final = {arg: change.renamed.get(name, name) for arg, name in passed.items() if arg not in drop}
    names: dict[ast.AST, str] = {arg: name for arg, name in final.items() if arg in late or name != passed[arg]}
    if not names and not drop:
        return None
    taken = [*final.values(), *(change.renamed.get(name, name) for name in steady[: len(given.args)])]
    if len(set(taken)) < len(taken):
        return manual(node, f"`{given.short}` is given an argument under both its names", "keep just the new one")
    printed = any(passed[arg] == change.silent and facts[arg].truth is not False for arg in drop)
    doubt = f"`{change.silent}` only printed messages, which will no longer appear" if printed else None
    return fix(node, f"the arguments of `{given.short}` have changed", doubt, Arguments(node, drop, names))


@calls.on_arguments(rule, *FUNCTIONS)
def function(given: Given, facts: Facts) -> Report | None:
    return _adapt(given, FUNCTIONS[given.name], facts)


@rule.on_method(*METHODS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    name = syntax.method_name(node)
    if not node.args and not node.keywords:
        return None
    is_layer = name not in facts.analysis.methods and facts.is_a(syntax.receiver(node), "torch.nn.")
    is_old_backward = name == "backward" and facts[syntax.receiver(node)].is_unknown and not facts.callee(node)
    if is_layer or calls.is_tensor_method(node, facts, distinctive=True) or (is_old_backward and len(node.args) < 2):
        return _adapt(Given(name, node, node.args), METHODS[name], facts)
    return None


@rule.on_call(*COMPULSORY)
@rule.on_method("multinomial")
def compulsory(node: ast.Call, facts: Facts) -> Report | None:
    name = facts.callee(node)
    if name not in COMPULSORY and not calls.is_tensor_method(node, facts, distinctive=True):
        return None
    position, keyword, default = COMPULSORY[name or "torch.multinomial"]
    count = len(calls.operands(node, facts))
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
