"""`torch.load` now refuses pickled objects, such as a whole model or an argparse namespace.

`weights_only=False` restores that, and lets the file run any code that it likes. So it is added only where the
project itself saves such objects, and each place is listed: load only files that you trust. A model that was pickled
by an old release also lacks the attributes that layers have gained since; save its `state_dict()` there instead.
"""

import ast

from torch_migrate.transforms.facts import Facts, checkpoints, flow, syntax
from torch_migrate.transforms.facts.checkpoints import Save
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual

rule = Rule(
    "checkpoint-objects",
    __doc__,
    example=Example(
        'model = torch.load("model.pt")',
        'model = torch.load("model.pt", weights_only=False)',
        setup='import torch\ntorch.save(torch.nn.Linear(3, 2), "model.pt")',
    ),
    errors=(r"Weights only load failed", r"WeightsUnpickler error: Unsupported (global|class)"),
)

MESSAGE = (
    "`torch.load` refuses pickled objects now; `weights_only=False` runs code from the file, so it must be trusted"
)


@calls.on_arguments(rule, "torch.load")
def allow_objects(given: Given, facts: Facts) -> Report | None:
    node = given.node
    if given.get(None, "weights_only") or given.has_stars or facts.words.in_file("safe_globals", "add_safe_globals"):
        return None
    reads = flow.aliases(node, facts)
    is_model = any(_is_used_as_object(read, facts) for read in reads)
    if not is_model and any(_is_state_dict(read, facts) for read in reads):
        return None
    for save in _candidates(given.get(0, "f"), reads, facts):
        saved = save.pickled
        if is_model and not saved:
            saved = save.variable
        if saved:
            return assumed(node, MESSAGE, f"{save.place} saves `{saved}`", Arguments(node, add=["weights_only=False"]))
    if is_model:
        help = "if you trust the file, pass `weights_only=False`"
        return manual(node, "this loads a whole model, which `torch.load` refuses now", help)
    return None


def _is_state_dict(use: ast.AST, facts: Facts) -> bool:
    call = facts.parents[use]
    return isinstance(call, ast.Call) and syntax.method_name(call) == "load_state_dict" and use in call.args


def _is_used_as_object(use: ast.AST, facts: Facts) -> bool:
    call = flow.called_method(use, facts)
    if call and syntax.method_name(call) in ("cuda", "cpu", "to"):
        return any(_is_used_as_object(later, facts) for later in flow.aliases(call, facts))
    return flow.is_callee(use, facts) or flow.next_method(use, facts) in checkpoints.OBJECT_METHODS


def _candidates(path: ast.expr | None, reads: list[ast.AST], facts: Facts) -> list[Save]:
    """The saves that may have written what is loaded here: by their path, or else by the keys that are read."""
    saves = checkpoints.saves_near(facts)
    if isinstance(path, ast.Attribute):
        same_option = [save for save in saves if save.path == ast.unparse(path)]
        if same_option:
            return same_option
    if name := checkpoints.file_name(path):
        same_name = [save for save in saves if save.file_name == name]
        if same_name:
            return same_name
        saves = [save for save in saves if not save.file_name]
    keys = _keys_read(reads, facts)
    if not keys:
        return saves
    most = max((_shared(keys, save) for save in saves), default=0)
    return [save for save in saves if most and _shared(keys, save) == most]


def _keys_read(reads: list[ast.AST], facts: Facts) -> set[str]:
    keys = set()
    for read in reads:
        match facts.parents[read]:
            case ast.Subscript(slice=ast.Constant(str(key))):
                keys.add(key)
    return keys


def _shared(keys: set[str], save: Save) -> int:
    return len(keys.intersection(save.keys or ()))
