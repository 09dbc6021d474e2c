"""How a file is to say "the GPU if there is one": with a variable where it can, and else with a small function."""

import ast
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Code, Edit, Helper, Insert

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_CHOICE = '"cuda" if ${torch.cuda.is_available}() else "cpu"'
_NUMBERED_CHOICE = '${torch.device}("cuda", %s) if ${torch.cuda.is_available}() else ${torch.device}("cpu")'
_DEVICE = Helper("device", f"$name = ${{torch.device}}({_CHOICE})")
_LATE_DEVICE = Helper(
    "_best_device",
    f'''
def $name():
    """The GPU if there is one. Asking at import time would come before {_VISIBLE} is set."""
    return ${{torch.device}}({_CHOICE})
''',
)
_NUMBERED_DEVICE = Helper(
    "_gpu_or_cpu",
    f'''
def $name(index):
    """That GPU, or the CPU on a machine without any."""
    return {_NUMBERED_CHOICE % "index"}
''',
)


class Destination(NamedTuple):
    code: Code
    definition: tuple[Edit, ...] = ()  # Every place that uses a variable asks for it, and it is written once.


def index_of(call: ast.Call) -> ast.expr | None:
    """The `1` of `x.cuda(1)`."""
    return syntax.argument(call, 0, "device", "device_id")


def current_gpu(node: ast.expr, facts: Facts) -> Destination:
    if facts.has_device(node):
        return Destination(Code("device"))
    if not facts.words.in_group(_VISIBLE):
        return Destination(Code("${device}", _DEVICE))
    # Asking for a GPU must wait until the script has chosen which ones are visible.
    if len(facts.words.uses_in_file("cuda")) == 1:
        return Destination(Code(_CHOICE))
    choice = _last_choice_of_visible(facts)
    if choice and syntax.position(choice) < syntax.position(_top_level(node, facts)) and _is_free(facts):
        return _defined_after(choice, f"${{torch.device}}({_CHOICE})")
    return Destination(Code("$0()", _LATE_DEVICE))


def numbered_gpu(index: ast.expr, facts: Facts) -> Destination:
    setting = _sole_setting(index, facts)
    if setting and _is_only_gpu(index, facts) and _is_free(facts) and not facts.words.in_group(_VISIBLE):
        return _defined_after(setting, _NUMBERED_CHOICE % ast.unparse(index))
    return Destination(Code("$0($1)", _NUMBERED_DEVICE, index))


def _defined_after(statement: ast.stmt, template: str) -> Destination:
    return Destination(Code("device"), (Insert(statement, Code(f"device = {template}"), after=True),))


def _is_free(facts: Facts) -> bool:
    """Nothing in the file is called `device`, apart from attributes and keywords."""
    if not all(isinstance(use, ast.Attribute | ast.keyword) for use in facts.words.uses_in_file("device")):
        return False
    return "device" not in facts.parameters_and_functions


def _top_level(node: ast.AST, facts: Facts) -> ast.stmt:
    """The statement of the module's own block that is, or holds, this node."""
    while facts.parents[node] is not facts.tree:
        node = facts.parents[node]
    return facts.statement(node)


def _last_choice_of_visible(facts: Facts) -> ast.stmt | None:
    """None unless all of them are made while this file's top level runs."""
    uses = facts.words.uses_in_file(_VISIBLE)
    if not facts.words.only_in_file(_VISIBLE) or any(facts.scope(use) is not facts.tree for use in uses):
        return None
    return max((_top_level(use, facts) for use in uses), key=syntax.position)


def _sole_setting(index: ast.expr, facts: Facts) -> ast.stmt | None:
    """The assignment, at the top level, after which `CARD` or `options.card` never changes."""
    variable = index
    if isinstance(index, ast.Attribute):
        variable = index.value
        if not all(map(syntax.is_read, syntax.find(ast.Attribute, *facts.words.uses_in_file(index.attr)))):
            return None
    if not isinstance(variable, ast.Name) or variable.id in facts.parameters_and_functions:
        return None
    targets = [mention for mention in facts.mentions[variable.id] if not syntax.is_read(mention)]
    if len(targets) != 1:
        return None
    statement = facts.statement(targets[0])
    return statement if isinstance(statement, ast.Assign) and facts.parents[statement] is facts.tree else None


def _is_only_gpu(index: ast.expr, facts: Facts) -> bool:
    """The file puts nothing on any other, for which it would need the name `device` too."""
    if any(syntax.attribute_name(facts.parents[use]).endswith("Tensor") for use in facts.words.uses_in_file("cuda")):
        return False
    indices = map(index_of, facts.words.calls_in_file("cuda"))
    return all(other is not None and syntax.same(other, index) for other in indices)
