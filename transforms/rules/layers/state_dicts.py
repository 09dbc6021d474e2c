"""BatchNorm's state has gained an integer, `num_batches_tracked`, and a bad key raises another error.

The new entry breaks loops that pair a model's state with published weights, count it, or average it. Where a project
with BatchNorm goes through a state dict, a small function leaves the entry out; `load_state_dict` does not miss it.
Until 1.3 it could be multiplied by a fraction, so loops that average are also repaired in later code. `load_state_dict`
raised KeyError, and now raises RuntimeError: a handler of the one gets the other too.

In 0.3, InstanceNorm kept running statistics that it never used, and today it refuses them. Where the code loads a file
that has them, a small function takes them out. Only the model can say which are a BatchNorm's, so `convert` cannot.
"""

import ast

from torch_migrate.transforms.domain.classes import is_layer
from torch_migrate.transforms.domain.dtypes import PROMOTED_SINCE
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import (
    AddItems,
    Helper,
    Replace,
)
from torch_migrate.transforms.ruleset.rule import (
    LEGACY_ONLY,
    Example,
    Releases,
    Report,
    Rule,
    assumed,
    manual,
    safe,
)

rule = Rule(
    "state-dicts",
    __doc__,
    example=Example(
        "for name in net.state_dict():\n    state[name] = published[name]",
        "for name in _without_counters(net.state_dict()):\n    state[name] = published[name]",
        setup="import torch.nn as nn\nnet = nn.BatchNorm1d(3)",
    ),
    errors=(
        r"result type Float can't be cast to the desired output type Long",
        r"Error\(s\) in loading state_dict for",
        r"KeyError: '[\w.]*num_batches_tracked'",
        r"Unexpected running stats buffer\(s\)",
    ),
    releases=Releases(before=PROMOTED_SINCE),
)

WITHOUT_COUNTERS = Helper(
    "_without_counters",
    '''
def $name(state):
    """A state dict without the batches that each BatchNorm has counted."""
    return type(state)(item for item in state.items() if not item[0].endswith("num_batches_tracked"))
''',
)
WITHOUT_UNUSED_STATISTICS = Helper(
    "_without_unused_statistics",
    '''
def $name(state, model):
    """Take out of a state dict the running statistics that InstanceNorm used to keep, and never used."""
    for name, layer in model.named_modules():
        if not getattr(layer, "track_running_stats", True):
            state.pop(name + ".running_mean", None)
            state.pop(name + ".running_var", None)
    return state
''',
)
_INSTANCE_NORMS = ("InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d")
_NORMS = ("BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "torchvision")
_LISTINGS = ("items", "keys", "values")
_GO_THROUGH = tuple(f"builtins.{name}" for name in ("zip", "enumerate", "list", "sorted", "len"))


@rule.on_method("state_dict")
def counters(node: ast.Call, facts: Facts) -> Report | None:
    owner = syntax.receiver(node)
    if facts.is_a(owner, "torch.optim.") or flow.is_given_to_helper(node, WITHOUT_COUNTERS.name, facts):
        return None
    loops = [loop for use in flow.aliases(node, facts) if (loop := _going_through(use, facts))]
    if not facts.era.legacy:
        loops = [loop for loop in loops if _scales(loop, facts)]
    if not loops or not facts.words.in_group(*_NORMS):
        return None
    evidence = "the model has a BatchNorm, and its count of batches is not wanted here"
    edit = Replace(node, "$1($0)", node, WITHOUT_COUNTERS)
    return assumed(node, "a BatchNorm's state has an integer entry, which this would meet", evidence, edit)


def _going_through(state: ast.AST, facts: Facts) -> ast.AST | None:
    """The loop or the call that takes every entry."""
    call = flow.called_method(state, facts)
    entries = call if call and syntax.method_name(call) in _LISTINGS else state
    user = facts.parents[entries]
    if isinstance(user, ast.comprehension) and user.iter is entries:
        return facts.parents[user]
    if isinstance(user, ast.For) and user.iter is entries:
        return user
    return facts.statement(user) if facts.callee(user) in _GO_THROUGH else None


def _scales(loop: ast.AST, facts: Facts) -> bool:
    """It writes into tensors what it has multiplied or divided."""
    sums = [node for node in ast.walk(loop) if isinstance(node, ast.BinOp | ast.AugAssign)]
    writes = any(isinstance(node, ast.AugAssign) for node in sums) or any(
        syntax.method_name(call) in ("add_", "sub_", "mul_", "div_") for call in syntax.find(ast.Call, loop)
    )
    return writes and any(isinstance(node.op, ast.Mult | ast.Div) for node in sums)


@rule.only_for(Releases())
@rule.on_method("load_state_dict")
def unused_statistics(node: ast.Call, facts: Facts) -> Report | None:
    state, model = syntax.argument(node, 0, "state_dict"), syntax.receiver(node)
    loads = [call for call in facts.words.calls_in_file("load") if facts.callee(call) == "torch.load"]
    if state is None or not loads or not facts.words.in_group(*_INSTANCE_NORMS):
        return None
    if any(WITHOUT_UNUSED_STATISTICS.name in name.id.lower() for name in syntax.find(ast.Name, state)):
        return None
    if not _may_have_instance_norm(model, state, loads, facts):
        return None
    files = [file for call in loads for file in facts.project.loaded(syntax.argument(call, 0, "f")).files]
    message = "InstanceNorm refuses the running statistics that it used to save"
    old = next((file for file in files if file.has_old_statistics), None)
    if old is None:
        return None
    if not syntax.is_repeatable(model):
        return manual(node, message, "delete each InstanceNorm's `running_mean` and `running_var` from the state dict")
    edit = Replace(state, "$1($0, $2)", state, WITHOUT_UNUSED_STATISTICS, model)
    return assumed(node, message, f"{old.path} has some, and the project uses InstanceNorm", edit)


def _may_have_instance_norm(model: ast.expr, state: ast.expr, loads: list[ast.Call], facts: Facts) -> bool:
    """An optimizer has `load_state_dict` too. So it must be a layer, or be given weights."""
    if refs := facts[model].refs:
        return all(map(is_layer, refs))
    held = facts.held(state)
    if held and facts[state].is_mapping:
        return all(value.is_tensor for value in held)
    return any(state in flow.aliases(load, facts) for load in loads)


@rule.only_for(LEGACY_ONLY)
@rule.on(ast.Try)
def bad_key(node: ast.Try, facts: Facts) -> Report | None:
    if not any(syntax.method_name(call) == "load_state_dict" for call in syntax.find(ast.Call, *node.body)):
        return None
    caught = {
        facts.name(kind): kind for handler in node.handlers if handler.type for kind in syntax.parts(handler.type)
    }
    key_error = caught.get("builtins.KeyError")
    if key_error is None or "builtins.RuntimeError" in caught:
        return None
    listing = facts.parents[key_error]
    edit = (
        AddItems(listing, "RuntimeError")
        if isinstance(listing, ast.Tuple)
        else Replace(key_error, "($0, RuntimeError)", key_error)
    )
    return safe(key_error, "`load_state_dict` raises RuntimeError for a bad key now", edit)
