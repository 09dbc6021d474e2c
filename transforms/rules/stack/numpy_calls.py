"""Calls that NumPy no longer accepts.

`np.stack` and `np.sum` refuse generators, `fromstring` refuses bytes, arrays lost `tostring` and `ptp`, and some
keywords have other names. `np.load` refuses pickles: `allow_pickle=True` is added only for a file that the project
itself saves with objects in it, such as a dict or rows of different lengths. Loading a pickle can run code, so any
other file is left to you. A sum of losses that need a gradient is left to Python's `sum`.
"""

import ast

from torch_migrate.transforms.domain.values import Sort, holds_graph
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _saved_arrays
from torch_migrate.transforms.ruleset import signatures, templates
from torch_migrate.transforms.ruleset.edits import Arguments, Edit, Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, fix, manual, note, safe, unless_proved
from torch_migrate.transforms.ruleset.signatures import Signature

rule = Rule(
    "numpy-calls",
    __doc__,
    example=Example("np.stack(f(x) for x in xs)", "np.stack([f(x) for x in xs])", setup="import numpy as np"),
    errors=(
        r'arrays to stack must be passed as a "sequence" type|Calling np\.sum\(generator\)',
        r"Object arrays cannot be loaded when allow_pickle=False",
        r"The binary mode of fromstring is removed",
        r"'numpy\.ndarray' object has no attribute '(tostring|ptp)'",
        r"Can't call numpy\(\) on Tensor that requires grad",
        r"threshold must be non-NAN",
    ),
)

_MAKE_ARRAYS = ("numpy", "scipy", "cv2", "PIL")
# Code for this release of torch or a later one was written after `np.load` had begun to refuse pickles.
PICKLES_REFUSED_SINCE = (1, 2)
_STACKS = ("stack", "vstack", "hstack", "dstack", "column_stack", "row_stack")
_QUANTILE = Signature(renamed={"interpolation": "method"})
SIGNATURES = {
    "numpy.histogram": Signature(renamed={"normed": "density"}),
    "numpy.percentile": _QUANTILE,
    "numpy.nanpercentile": _QUANTILE,
    "numpy.quantile": _QUANTILE,
    "numpy.reshape": Signature(renamed={"newshape": "shape"}),
}
signatures.register(rule, SIGNATURES)


@rule.on_call(*(f"numpy.{name}" for name in _STACKS))
def stack_of_iterator(node: ast.Call, facts: Facts) -> Report | None:
    parts = syntax.argument(node, 0, "arrays", "tup")
    message = "NumPy no longer stacks an iterator"
    if isinstance(parts, ast.GeneratorExp):
        return safe(node, message, templates.generator_as_list(node, parts))
    if parts and (facts.callee(parts) in ("builtins.map", "builtins.zip") or syntax.method_name(parts) == "values"):
        return safe(node, message, Replace(parts, "${builtins.list}($0)", parts))
    return None


@rule.on_call("numpy.sum")
def sum_of_generator(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1 or node.keywords or not isinstance(node.args[0], ast.GeneratorExp):
        return None
    return safe(node, "`np.sum` passed a generator on to Python's `sum`", Replace(node.func, "${builtins.sum}"))


@rule.on_call("numpy.sum")
def sum_of_losses(node: ast.Call, facts: Facts) -> Report | None:
    """NumPy held such tensors as objects, and added them with their own `+`."""
    if len(node.args) != 1 or node.keywords or isinstance(node.args[0], ast.GeneratorExp):
        return None
    terms = node.args[0]
    term = facts.element(terms)
    if not facts[terms].is_sequence or not term.is_scalar or not holds_graph(term) or facts.effects.is_graphless(node):
        return None
    message, doubt = "NumPy no longer takes tensors that need a gradient", unless_proved(term, "these are such")
    return fix(node, message, doubt, Replace(node.func, "${builtins.sum}"))


@rule.on_call("numpy.fromstring")
def binary_fromstring(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument(node, 3, "sep") or syntax.has_stars(node) or not node.args:
        return None
    edits = Replace(node.func, "${numpy.frombuffer}"), append(node, ".copy()")
    return safe(node, "`fromstring` no longer reads bytes", *edits)


@rule.on_call("numpy.random.random_integers")
def random_integers(node: ast.Call, facts: Facts) -> Report | None:
    low, high = syntax.argument(node, 0, "low"), syntax.argument(node, 1, "high")
    if low is None or high is None or not (facts[high].is_number or isinstance(high, ast.BinOp)):
        return None  # It still works, with a warning.
    edits = Replace(node.func, "${numpy.random.randint}"), templates.one_further(high)
    return safe(node, "`random_integers` is deprecated; `randint` makes the same draws", *edits)


@rule.on_call("numpy.set_printoptions")
def threshold(node: ast.Call, facts: Facts) -> Report | None:
    limit = syntax.argument(node, 1, "threshold")
    if limit is None or not (facts.name(limit) in ("numpy.nan", "numpy.NaN") or syntax.is_constant(limit, "nan")):
        return None
    return safe(node, "the threshold can no longer be NaN", Replace(limit, "${sys.maxsize}"))


@rule.on_method("tostring")
def to_bytes(node: ast.Call, facts: Facts) -> Report | None:
    if node.args:
        return None
    return _if_array(node, "`tostring` is now `tobytes`", Rename(syntax.method_of(node), "tobytes"), facts)


@rule.on_method("ptp")
def peak_to_peak(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) > 1 or syntax.has_stars(node) or any(keyword.arg != "axis" for keyword in node.keywords):
        return None
    function = templates.call("numpy.ptp", syntax.receiver(node), axis=syntax.argument(node, 0, "axis"))
    return _if_array(node, "arrays have no `ptp` method", templates.replace(node, function), facts)


def _if_array(call: ast.Call, message: str, edit: Edit, facts: Facts) -> Report | None:
    owner = facts[syntax.receiver(call)]
    if owner.sort is Sort.ARRAY:
        return safe(call, message, edit)
    may_meet_arrays = facts.mentions_torch or any(map(facts.imports.sees, _MAKE_ARRAYS))
    if owner.is_unknown and may_meet_arrays and not facts.project.defines_method(syntax.method_name(call)):
        return assumed(call, message, "no class of the project has this method", edit)
    return None


@rule.on_call("numpy.load")
def pickled(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument(node, 2, "allow_pickle") or syntax.argument(node, 1, "mmap_mode") or syntax.has_stars(node):
        return None
    if facts.era.release >= PICKLES_REFUSED_SINCE:
        return None
    message = "`np.load` no longer reads pickled objects unless it is told to"
    path = syntax.argument(node, 0, "file")
    is_unwrapped = any(_is_unwrapped(use, facts) for use in flow.aliases(node, facts))
    if path and (place := _saved_arrays.place_that_pickles(path, is_unwrapped, facts)):
        evidence = f"it is the file that {place} saves, and is trusted as it was before"
        return assumed(node, message, evidence, Arguments(node, add=["allow_pickle=True"]))
    if is_unwrapped:
        return manual(node, message, "pass `allow_pickle=True` if you trust the file: it can run code")
    if facts.era.legacy:
        return note(node, message, "pass `allow_pickle=True` if it holds lists or dicts and you trust it")
    return None


def _is_unwrapped(node: ast.AST, facts: Facts) -> bool:
    """`node[()]` or `node.item()`"""
    match facts.parents[node]:
        case ast.Subscript(slice=ast.Tuple([])):
            return True
    return flow.next_method(node, facts) == "item"
