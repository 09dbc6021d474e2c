"""Calls that NumPy no longer accepts.

`np.stack` and `np.sum` refuse generators, `fromstring` refuses bytes, arrays lost `tostring` and `ptp`, and some
keywords have other names. `np.load` refuses pickles: `allow_pickle=True` is added only where the result is unwrapped
with `[()]` or `.item()`, as a saved dict is. Do not load such a file unless you trust it.
"""

import ast

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset import signatures
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Rename, Replace, append
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, fix, note, safe
from torch_migrate.transforms.ruleset.signatures import Signature

rule = Rule(
    "numpy-calls",
    __doc__,
    example=("np.stack(f(x) for x in xs)", "np.stack([f(x) for x in xs])"),
    errors=(
        r'arrays to stack must be passed as a "sequence" type|Calling np\.sum\(generator\)',
        r"Object arrays cannot be loaded when allow_pickle=False",
        r"The binary mode of fromstring is removed",
        r"'numpy\.ndarray' object has no attribute '(tostring|ptp)'",
        r"threshold must be non-NAN",
    ),
)

_STACKS = ("stack", "vstack", "hstack", "dstack", "column_stack", "row_stack")
SIGNATURES = {
    "numpy.histogram": Signature(renamed={"normed": "density"}),
    **{
        f"numpy.{name}": Signature(renamed={"interpolation": "method"})
        for name in ("percentile", "quantile", "nanpercentile")
    },
    "numpy.reshape": Signature(renamed={"newshape": "shape"}),
}
signatures.register(rule, SIGNATURES)


@rule.on_call(*(f"numpy.{name}" for name in _STACKS))
def stack_of_iterator(node: ast.Call, facts: Facts) -> Report | None:
    parts = syntax.argument(node, 0, "arrays", "tup")
    message = "NumPy no longer stacks an iterator"
    if isinstance(parts, ast.GeneratorExp):
        return safe(node, message, _as_list(node, parts))
    if parts and (facts.callee(parts) in ("builtins.map", "builtins.zip") or syntax.method_name(parts) == "values"):
        return safe(node, message, Replace(parts, "${builtins.list}($0)", parts))
    return None


def _as_list(call: ast.Call, parts: ast.GeneratorExp) -> Replace:
    """A lone generator shares the call's parentheses, so the call is written anew."""
    holes: list[ast.AST] = [parts.elt]
    template = "[$0"
    for clause in parts.generators:
        template += f" for {ast.unparse(clause.target)} in ${len(holes)}"
        template += "".join(f" if ${len(holes) + 1 + at}" for at in range(len(clause.ifs)))
        holes += clause.iter, *clause.ifs
    listed = Code(template + "]", *holes)
    if len(call.args) + len(call.keywords) == 1 and call.args:
        return Replace(call, "$0($1)", call.func, listed)
    return Replace(parts, "$0", listed)


@rule.on_call("numpy.sum")
def sum_of_generator(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) != 1 or node.keywords or not isinstance(node.args[0], ast.GeneratorExp):
        return None
    return safe(node, "`np.sum` passed a generator on to Python's `sum`", Replace(node.func, "${builtins.sum}"))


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
    edits = Replace(node.func, "${numpy.random.randint}"), append(high, " + 1")
    return safe(node, "`random_integers` is deprecated; `randint` makes the same draws", *edits)


@rule.on_call("numpy.set_printoptions")
def threshold(node: ast.Call, facts: Facts) -> Report | None:
    limit = syntax.argument(node, 1, "threshold")
    if limit is None or not (facts.name(limit) in ("numpy.nan", "numpy.NaN") or syntax.is_constant(limit, "nan")):
        return None
    return safe(node, "the threshold can no longer be NaN", Replace(limit, "${sys.maxsize}"))


@rule.on_method("tostring", "ptp")
def array_method(node: ast.Call, facts: Facts) -> Report | None:
    name, array = syntax.method_name(node), syntax.receiver(node)
    known = facts[array].sort is Sort.ARRAY
    if not known and (not facts[array].is_unknown or facts.project.defines_method(name)):
        return None
    doubt = None if known else "no class of the project has this method"
    if name == "tostring":
        edit = Rename(syntax.method_of(node), "tobytes")
        return None if node.args else fix(node, "`tostring` is now `tobytes`", doubt, edit)
    if node.args[1:] or syntax.has_stars(node) or any(keyword.arg != "axis" for keyword in node.keywords):
        return None
    axis = syntax.argument(node, 0, "axis")
    call = Replace(node, "${numpy.ptp}($0, axis=$1)", array, axis) if axis else Replace(node, "${numpy.ptp}($0)", array)
    return fix(node, "arrays have no `ptp` method", doubt, call)


@rule.on_call("numpy.load")
def pickled(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument(node, 2, "allow_pickle") or syntax.argument(node, 1, "mmap_mode") or syntax.has_stars(node):
        return None
    if facts.era.release >= (1, 2):
        return None  # Written after the default changed.
    message = "`np.load` no longer reads pickled objects unless it is told to"
    if any(_is_unwrapped(use, facts) for use in flow.aliases(node, facts)):
        evidence = "the result is unwrapped as a saved object is, and the file is trusted as it was before"
        return assumed(node, message, evidence, Arguments(node, add=["allow_pickle=True"]))
    help = "pass `allow_pickle=True` if it holds lists or dicts and you trust it"
    return note(node, message, help) if facts.era.legacy else None


def _is_unwrapped(node: ast.AST, facts: Facts) -> bool:
    index = getattr(facts.parents[node], "slice", None)
    return flow.next_method(node, facts) == "item" or (isinstance(index, ast.Tuple) and not index.elts)
