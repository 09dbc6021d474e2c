"""`torch.load` now refuses pickled objects, such as a whole model or an argparse namespace.

Where the file is at hand, the load is told to trust just the classes in it, with `safe_globals`. The alternative,
`weights_only=False`, lets the file run any code that it likes. So it is added only where the file's classes cannot be
listed, or where the project itself saves such objects and something ties that save to the load: the path, the keys that
are read, or the use of the result as a model. It is never added for a file that is seen to call something unknown. Each
place is listed: load only files that you trust.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.objects import Function
from torch_migrate.transforms.facts import Facts, checkpoints, flow, syntax
from torch_migrate.transforms.facts.checkpoints import File, Save, Stored
from torch_migrate.transforms.rules.api import _safe_globals
from torch_migrate.transforms.ruleset import calls
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual, safe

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
IF_TRUSTED = "if you trust the file, pass `weights_only=False`"
_OF_TENSORS = ("data", "device", "dtype", "grad", "ndim", "requires_grad", "shape", "T")


@calls.on_arguments(rule, "torch.load")
def allow_objects(given: Given, facts: Facts) -> Report | None:
    node = given.node
    if given.get(None, "weights_only") or given.get(2, "pickle_module") or given.has_stars or _trusts(node, facts):
        return None
    if facts.function_name(node) == "__setstate__" and _is_buffer(given.get(0, "f"), facts):
        message = "`torch.load` refuses pickled objects now; these are part of a pickle, which is trusted already"
        return safe(node, message, Arguments(node, add=["weights_only=False"]))
    loaded = facts.project.loaded(given.get(0, "f"))
    readable = [each for each in loaded.files if not each.fault]
    if not readable and _is_only_weights(node, facts):  # Most loads end here, and the project's saves are not read.
        return None
    file = checkpoints.file_of(given.get(0, "f"), facts)
    saves = checkpoints.saves_near(facts)
    same_file = [save for save in saves if _is_same_file(save.file, file)]
    possible = same_file or [save for save in saves if not (file.name and save.file.name)]
    with_objects = [each for each in readable if not each.is_plain]
    if with_objects and not given.is_partial:
        return _as_files_show(node, with_objects, any(save.pickled for save in possible), facts)
    if readable and loaded.is_fixed and not same_file:
        return None
    return _as_code_shows(node, possible, bool(same_file), facts)


def _trusts(load: ast.Call, facts: Facts) -> bool:
    """Its file says which classes may be loaded: for this load, or in a way that is not followed."""
    if facts.words.in_file("add_safe_globals"):
        return True
    for call in facts.words.calls_in_file("safe_globals"):
        item = facts.parents[call]
        if not isinstance(item, ast.withitem):
            return True
        block = facts.parents[item]
        if block in facts.ancestors(load) or not any(facts.callee(inner) == "torch.load" for inner in ast.walk(block)):
            return True
    return False


def _as_files_show(node: ast.Call, files: list[Stored], is_saved_anew: bool, facts: Facts) -> Report:
    """A model that the project saves anew may then have other layers, so those in today's file are not all."""
    if suspect := next((file for file in files if file.unknown_calls), None):
        message = f"loading {suspect.path} would call {min(suspect.unknown_calls)}, which `torch.load` refuses now"
        return manual(node, message, IF_TRUSTED)
    classes = frozenset().union(*(file.classes for file in files))
    is_listed = not any(file.obstacles or (file.has_layers and is_saved_anew) for file in files)
    if is_listed and (edit := _safe_globals.around(node, classes, facts)):
        evidence = f"these are the classes in {files[0].path}"
        return assumed(
            node, "`torch.load` refuses pickled objects now, unless it is told to trust them", evidence, edit
        )
    evidence = f"{files[0].path} holds {min(files[0].obstacles or files[0].classes)}"
    return assumed(node, MESSAGE, evidence, Arguments(node, add=["weights_only=False"]))


def _as_code_shows(node: ast.Call, possible: list[Save], is_same_file: bool, facts: Facts) -> Report | None:
    """`possible` are the saves that may write its file."""
    if _is_only_weights(node, facts):
        return None
    reads = flow.aliases(node, facts)
    is_model = any(_is_used_as_object(read, facts) for read in reads)
    reads += _in_callees(list(reads), facts)
    keys, objects = _keys_read(reads, facts), _keys_of_objects(reads, facts)
    is_model = is_model or (not keys and any(_is_used_as_object(use, facts) for use in _later_uses(node, facts)))
    with_objects = [save for save in possible if objects.intersection(save.keys or ())]
    for save in _matching(possible, keys, is_model, is_same_file) or with_objects:
        saved = save.pickled
        if is_model and not saved:
            saved = save.variable
        if not saved and (shared := objects.intersection(save.keys or ())):
            saved = min(shared)
        if saved:
            return assumed(node, MESSAGE, f"{save.place} saves `{saved}`", Arguments(node, add=["weights_only=False"]))
    if is_model:
        return manual(node, "this loads a whole model, which `torch.load` refuses now", IF_TRUSTED)
    if objects and not facts.era.modern:
        return manual(
            node, f"`{min(objects)}` in this file is used as an object, which `torch.load` refuses now", IF_TRUSTED
        )
    suspect = next((save for save in possible if save.pickled), None)
    if suspect is None or keys or facts.era.modern:
        return None
    message = (
        f"`torch.load` refuses pickled objects now, and this may be the `{suspect.pickled}` that {suspect.place} saves"
    )
    return manual(node, message, IF_TRUSTED)


def _is_buffer(file: ast.expr | None, facts: Facts) -> bool:
    """Its function makes it in memory or as a temporary file, so nothing else has written to it."""
    if file is None:
        return False
    sources = flow.origins(file, facts)
    for item in syntax.find(ast.withitem, facts.scope(file)):
        if item.optional_vars and syntax.same(item.optional_vars, file):
            sources.append(item.context_expr)
    return bool(sources) and all(facts.callee(source).startswith(("io.BytesIO", "tempfile.")) for source in sources)


def _is_only_weights(load: ast.Call, facts: Facts) -> bool:
    reads = flow.aliases(load, facts)
    if not any(_is_state_dict(read, facts) for read in reads):
        return False
    return not any(_is_used_as_object(read, facts) for read in reads)


def _is_state_dict(use: ast.AST, facts: Facts) -> bool:
    call = facts.parents[use]
    return isinstance(call, ast.Call) and syntax.method_name(call) == "load_state_dict" and use in call.args


def _is_used_as_object(use: ast.AST, facts: Facts) -> bool:
    call = flow.called_method(use, facts)
    if call and syntax.method_name(call) in ("cuda", "cpu", "to"):
        return any(_is_used_as_object(later, facts) for later in flow.aliases(call, facts))
    method = syntax.method_name(call)
    if flow.is_callee(use, facts) or method in checkpoints.OBJECT_METHODS:
        return True
    return bool(method) and checkpoints.is_projects_method(method, facts)


def _later_uses(load: ast.Call, facts: Facts) -> list[ast.expr]:
    """Of the attribute that it is assigned to; or of the variable, where another branch builds the same thing anew."""
    assignment = facts.parents[load]
    if not isinstance(assignment, ast.Assign):
        return []
    target, outer = assignment.targets[0], facts.parents[assignment]
    if isinstance(target, ast.Attribute):
        uses = facts.words.uses_in_file(target.attr)
        return [use for use in uses if isinstance(use, ast.Attribute) and syntax.same(use, target)]
    if (
        not isinstance(target, ast.Name)
        or not isinstance(outer, ast.If)
        or facts.block(assignment)[-1] is not assignment
    ):
        return []
    later = syntax.find(ast.Name, *flow.statements_after(outer, facts))
    return [use for use in later if use.id == target.id]


def _is_same_file(saved: File, loaded: File) -> bool:
    return not saved.spellings.isdisjoint(loaded.spellings) or (saved.name is not None and saved.name == loaded.name)


def _matching(saves: list[Save], keys: set[str], is_model: bool, is_same_file: bool) -> list[Save]:
    """Those that something ties to the load: the keys that are read, its use as a model, or else just the file."""
    if is_model:
        return [save for save in saves if save.keys is None]
    most = max((_shared(keys, save) for save in saves), default=0)
    if most and (is_same_file or most * 2 >= len(keys)):
        return [save for save in saves if _shared(keys, save) == most]
    return saves if is_same_file else []


def _in_callees(reads: list[ast.AST], facts: Facts) -> Iterator[ast.AST]:
    """The mentions of the parameter that it becomes, in each function of this file that it is passed to."""
    for read in reads:
        call = facts.parents[read]
        if not isinstance(call, ast.Call) or read not in call.args:
            continue
        for ref in facts[call.func].refs:
            if isinstance(ref, Function) and ref.node in facts.parents:
                names = [parameter.arg for parameter in ref.node.args.args[call.args.index(read) :][:1]]
                yield from (name for name in syntax.find(ast.Name, ref.node) if name.id in names)


def _keys_read(reads: list[ast.AST], facts: Facts) -> set[str]:
    keys = set()
    for read in reads:
        match facts.parents[read]:
            case ast.Subscript(slice=ast.Constant(str(key))) | ast.Compare(ast.Constant(str(key)), [ast.In()]):
                keys.add(key)
        if (call := flow.called_method(read, facts)) and syntax.method_name(call) in ("get", "pop") and call.args:
            keys.add(syntax.string(call.args[0]))
    return keys - {""}


def _keys_of_objects(reads: list[ast.AST], facts: Facts) -> set[str]:
    """Those whose item has an attribute read or set that no tensor has, as `saved["args"].width`."""
    keys = set()
    for read in reads:
        item = flow.indexing_of(read, facts)
        attribute = facts.parents[item] if item else None
        if item is None or not isinstance(attribute, ast.Attribute) or flow.is_callee(attribute, facts):
            continue
        if attribute.attr not in _OF_TENSORS and not attribute.attr.startswith(("is_", "_")):
            keys.add(syntax.string(item.slice))
    return keys - {""}


def _shared(keys: set[str], save: Save) -> int:
    return len(keys.intersection(save.keys or ()))
