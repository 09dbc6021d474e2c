"""Parts of torch that are gone, and that no rewrite can replace.

`torch.legacy`, `load_lua`, `torch.utils.ffi` and `.reinforce()` are the common ones. Each is reported with what to
use instead, unless the code already allows for its absence.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, guards, operations, syntax
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual

rule = Rule(
    "torch-removed",
    __doc__,
    example=Example(
        "action.reinforce(reward)",
        "loss = -Categorical(probs).log_prob(action) * reward",
        setup="from torch.distributions import Categorical",
        by_hand=True,
    ),
    errors=(
        r"No module named 'torch\.(legacy|_thnn|utils\.(ffi|trainer|serialization\.read_lua_file))",
        r"module 'torch' has no attribute '(legacy|pstrf|zero)'",
        r"cannot import name '(load_lua|T7Reader|StochasticFunction)'",
        r"torch\.utils\.ffi is deprecated",
        r"reinforce\(\) was removed",
    ),
)

_REINFORCE = "sample with `torch.distributions`, and call `backward()` on `-distribution.log_prob(action) * reward`"
_LUA = "read the .t7 file with the `torchfile` package, or convert it once under torch 0.4"
_PSTRF = "use `scipy.linalg.lapack.dpstrf`, or `torch.linalg.cholesky` if the matrix is positive definite"
_ITERATOR = "call `iter(loader)`; to change how batches are made, give the DataLoader a `collate_fn`"
NAMES = {
    "torch.legacy": "port it to `torch.nn` and `torch.optim`",
    "torch.utils.serialization.load_lua": _LUA,
    "torch.utils.serialization.T7Reader": _LUA,
    "torch.utils.serialization.read_lua_file": _LUA,
    "torch.utils.ffi": "port the extension to `torch.utils.cpp_extension`; `torchvision.ops` has NMS and RoI pooling",
    "torch.utils.trainer": "write the training loop out",
    "torch.autograd.StochasticFunction": _REINFORCE,
    "torch.autograd.stochastic_function": _REINFORCE,
    "torch.onnx.set_training": "use `torch.onnx.select_model_mode_for_export`, or `model.train(mode)`",
    "torch.pstrf": _PSTRF,
    "torch.zero": "call `tensor.zero_()`",
    "torch._thnn": "use the functions of `torch.nn.functional`",
    "torch.nn._functions": "use the functions of `torch.nn.functional`",
    "torch.nn.modules.loss._assert_no_grad": "delete the check: losses have gradients for their targets now",
    "torch.utils.data.dataloader.DataLoaderIter": _ITERATOR,
    "torch.utils.data.dataloader._DataLoaderIter": _ITERATOR,
    "torch.utils.data.dataloader.numpy_type_map": "use `torch.as_tensor`, which keeps an array's dtype",
    "torch.utils.data.dataloader._use_shared_memory": "test `torch.utils.data.get_worker_info() is not None`",
    **{f"torch._six.{name}": "write it as plain Python 3" for name in ("with_metaclass", "raise_from", "exec_")},
}
METHODS = {"reinforce": _REINFORCE, "pstrf": _PSTRF, "cat": "call `torch.cat([a, b])`"}
ONNX_TRAINING_AT = 5


def _report(node: ast.AST, name: str, facts: Facts) -> Report | None:
    if guards.version_guard(node, name, facts):
        return None
    return manual(node, f"`{name}` is gone", NAMES[name])


@rule.on(ast.alias)
def imported(node: ast.alias, facts: Facts) -> Report | None:
    statement, dotted = facts.parents[node], node.name
    if isinstance(statement, ast.ImportFrom):
        if statement.level:
            return None
        dotted = f"{statement.module}.{node.name}"
    if not dotted.startswith("torch."):
        return None
    if dotted.endswith("DataLoaderIter") and flow.is_imported_to_be_called(node, facts):
        return None  # The rule `data-loading` rewrites those calls.
    for name in syntax.prefixes(dotted):
        if name in NAMES:
            return _report(statement, name, facts)
    return None


@rule.on_name(*NAMES)
def attribute(node: ast.AST, facts: Facts) -> Report | None:
    name = facts.name(node)
    if not isinstance(node, ast.Attribute):
        return None  # Its import is reported.
    if name.endswith("DataLoaderIter") and flow.is_callee(node, facts):
        return None
    return _report(node, name, facts)


@rule.on_method(*METHODS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    name = syntax.method_name(node)
    distinctive = name != "cat" and facts.mentions_torch
    if not operations.is_tensor_method(node, facts, distinctive=distinctive):
        return None
    if name == "cat" and facts.project.defines_method(name) and not facts[syntax.receiver(node)].is_proved:
        return None  # Only its `dim=` suggests a tensor.
    return manual(node, f"`.{name}()` is gone", METHODS[name])


@calls.on_arguments(rule, "torch.onnx.export")
def training_flag(given: Given, facts: Facts) -> Report | None:
    flag = given.get(ONNX_TRAINING_AT, "training")
    if flag is None or facts[flag].dtype != "bool":
        return None
    return manual(given.node, "`training` is no longer a bool", "pass a `torch.onnx.TrainingMode`, and `dynamo=False`")


@calls.on_arguments(rule, "torch.nn.Container")
def container(given: Given, facts: Facts) -> Report | None:
    if not given.node.keywords:
        return None
    message = "`nn.Container` is now `nn.Module`, which takes no children"
    return manual(given.node, message, "assign each as an attribute")
