"""`torch.load` now refuses pickled objects, such as a whole model or an argparse namespace.

`weights_only=False` restores that, and lets the file run any code that it likes. So it is added only where the
project itself saves such objects, and each place is listed: load only files that you trust. A model that was pickled
by an old release also lacks the attributes that layers have gained since; save its `state_dict()` there instead.
"""

import ast

from torch_migrate.transforms.facts import Facts, checkpoints, flow, syntax
from torch_migrate.transforms.facts.checkpoints import Save
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, manual

rule = Rule(
    "checkpoint-objects",
    __doc__,
    example=('model = torch.load("model.pt")', 'model = torch.load("model.pt", weights_only=False)'),
    errors=(r"Weights only load failed", r"WeightsUnpickler error: Unsupported (global|class)"),
)

MESSAGE = (
    "`torch.load` refuses pickled objects now; `weights_only=False` runs code from the file, so it must be trusted"
)


def _is_state_dict(use: ast.AST, facts: Facts) -> bool:
    call = facts.parents[use]
    return syntax.method_name(call) == "load_state_dict" and use in getattr(call, "args", ())


def _is_used_as_object(use: ast.AST, facts: Facts) -> bool:
    call = flow.called_method(use, facts)
    if call and syntax.method_name(call) in ("cuda", "cpu", "to"):
        return any(_is_used_as_object(later, facts) for later in flow.aliases(call, facts))
    return flow.is_callee(use, facts) or flow.next_method(use, facts) in checkpoints.OBJECT_METHODS


def _candidates(given: calls.Given, reads: list[ast.AST], facts: Facts) -> list[Save]:
    """The saves that may have written what is loaded here."""
    saves = checkpoints.saves_near(facts)
    path = given.get(0, "f")
    name = checkpoints.file_name(path)
    if isinstance(path, ast.Attribute) and (same := [save for save in saves if save.path == ast.unparse(path)]):
        return same
    if name and (named := [save for save in saves if save.file_name == name]):
        return named
    saves = [save for save in saves if not (name and save.file_name)]
    indices = (getattr(facts.parents[read], "slice", None) for read in reads)
    keys = {index.value for index in indices if isinstance(index, ast.Constant) and isinstance(index.value, str)}
    if not keys:
        return saves
    most = max((len(keys.intersection(save.keys or ())) for save in saves), default=0)
    return [save for save in saves if most and len(keys.intersection(save.keys or ())) == most]


@calls.on_arguments(rule, "torch.load")
def allow_objects(given: calls.Given, facts: Facts) -> Report | None:
    node = given.node
    if given.get(None, "weights_only") or given.has_stars or facts.words.in_file("safe_globals"):
        return None
    reads = flow.aliases(node, facts)
    is_model = any(_is_used_as_object(read, facts) for read in reads)
    if not is_model and any(_is_state_dict(read, facts) for read in reads):
        return None
    for save in _candidates(given, reads, facts):
        if saved := save.pickled or (save.variable if is_model else ""):
            return assumed(node, MESSAGE, f"{save.place} saves `{saved}`", Arguments(node, add=["weights_only=False"]))
    if is_model:
        help = "if you trust the file, pass `weights_only=False`"
        return manual(node, "this loads a whole model, which `torch.load` refuses now", help)
    return None
