"""A checkpoint that an old release saved may not load today, or may give a model that fails when it is called.

A pickled layer lacks the attributes that its class has gained since, such as an RNN's `_flat_weights`. Variables,
Python 2's strings and NumPy's old names do not load at all. No edit to the code helps: `torch-migrate convert` upgrades
the file, and keeps the original. `fix` looks inside the files that the code loads, without running them, and reports
those that need it.
"""

import ast
import shlex

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.checkpoints import OUTDATED_RULE
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual, note

_GAINED_BY_EVERY_LAYER = (
    r"_(state_dict|load_state_dict_(pre|post)|state_dict_pre|backward_pre|forward_pre)_hooks"
    r"|_forward_(pre_)?hooks_(with_kwargs|always_called)|_non_persistent_buffers_set|_is_full_backward_hook"
)
_GAINED_BY_SOME = (
    r"_flat_weights?(_names|_refs)?|proj_size|padding_mode|_reversed_padding_repeated_twice|track_running_stats"
    r"|num_batches_tracked|align_corners|recompute_scale_factor|divisor_override|reduction|label_smoothing|pos_weight"
    r"|log_target|approximate|include_last_offset|norm_first|batch_first|_qkv_same_embed_dim|src_device_obj"
)

rule = Rule(
    OUTDATED_RULE,
    __doc__,
    example=Example('model = torch.load("model.pt", weights_only=False)', setup="import torch", loads="whole_conv_net"),
    errors=(
        rf"object has no attribute '({_GAINED_BY_EVERY_LAYER}|{_GAINED_BY_SOME})'",
        r"No module named 'torch\.(nn\.backends|_thnn)",
        r"(Unsupported global: GLOBAL|Can't get attribute) \S*(_get_thnn_function_backend|_unpickle_backend)",
        r"Unsupported global: GLOBAL (torch\.autograd\.variable\.|numpy\.core\.)",
        r"Only persistent_load of storage is allowed",
        r"SourceChangeWarning: source code of class",
        r"(?s:serialization\.py.*)'(ascii|utf-8)' codec can't decode byte",
        r"Cannot use ``weights_only=True`` with files saved in the legacy \.tar format",
    ),
    command="torch-migrate convert",
)


@rule.on_call("torch.load")
def outdated(node: ast.Call, facts: Facts) -> Report | None:
    loaded = facts.project.loaded(syntax.argument(node, 0, "f"))
    if paths := [file.path for file in loaded.files if file.is_outdated]:
        verb = "loads" if loaded.is_fixed else "may load"
        return manual(node, f"this {verb} {paths[0]}, which is of no use on today's torch as it is", _convert(paths))
    if faulty := next((file for file in loaded.files if file.fault), None):
        return note(node, f"{faulty.path} cannot be read: {faulty.fault}")
    if loaded.is_fixed or loaded.is_named or facts.era.modern:
        return None
    if paths := [file.path for file in facts.project.outdated_checkpoints()]:
        return manual(node, f"this may load {paths[0]}, which is of no use on today's torch as it is", _convert(paths))
    return None


def _convert(paths: list[str]) -> str:
    return f"run `torch-migrate convert {shlex.quote(paths[0]) if len(paths) == 1 else '.'}` in the project's root"
