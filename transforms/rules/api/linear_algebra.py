"""`gesv`, `potrf`, `symeig` and the rest moved to `torch.linalg`, with other argument orders and triangles.

`potrf` and `symeig` used the upper triangle, and their successors use the lower; the solvers took the right-hand side
first and returned a pair. Where a result has another layout today (`gels`, `eig`), a small function keeps the old one.
"""

import ast
from typing import NamedTuple

from torch_migrate.transforms.domain.values import Value
from torch_migrate.transforms.facts import Facts, flow, guards, operations, syntax, tensors
from torch_migrate.transforms.rules.api import _solvers
from torch_migrate.transforms.ruleset import renames, templates
from torch_migrate.transforms.ruleset.edits import Code, Edit, Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, manual, safe, unless_proved

rule = Rule(
    "linear-algebra",
    __doc__,
    example=Example(
        "x, _ = torch.gesv(b, a)", "x = torch.linalg.solve(a, b)", setup="import torch\nb = torch.ones(3, 1)"
    ),
    errors=(
        r"has no attribute '(gesv|gels|potr[fis]|trtrs|btri(fact|solve|unpack))'",
        r"This function was deprecated since version 1\.9 and is now removed",
        r"torch\.(qr|cholesky|lu|lu_solve|triangular_solve|chain_matmul) is deprecated",
        r"1D tensors expected, but got \dD and \dD tensors",
    ),
)


class Old(NamedTuple):
    parameters: str  # Those that can be interpreted.
    successor: str
    helper: Helper | None = None  # For a result whose layout has changed.
    removed: bool = True  # Otherwise it only warns.


_SOLVE = Old("B A", "torch.linalg.solve", _solvers.SOLVE)
_TRIANGULAR = Old("b A upper transpose unitriangular", "torch.linalg.solve_triangular", _solvers.TRIANGULAR)
_LEAST_SQUARES = Old("B A", "torch.linalg.lstsq", _solvers.LEAST_SQUARES)
_LU_SOLVE = Old("b LU_data LU_pivots", "torch.linalg.lu_solve", _solvers.LU_SOLVE)
OLD = {
    "gesv": _SOLVE,
    "solve": _SOLVE,
    "trtrs": _TRIANGULAR,
    "triangular_solve": _TRIANGULAR._replace(removed=False),
    "gels": _LEAST_SQUARES,
    "lstsq": _LEAST_SQUARES,
    "eig": Old("a eigenvectors", "torch.linalg.eig", _solvers.EIG),
    "btrisolve": _LU_SOLVE,
    "lu_solve": _LU_SOLVE._replace(removed=False),
    "potrf": Old("a upper", "torch.linalg.cholesky"),
    "cholesky": Old("input upper", "torch.linalg.cholesky", removed=False),
    "potri": Old("u upper", "torch.cholesky_inverse"),
    "potrs": Old("b u upper", "torch.cholesky_solve"),
    "symeig": Old("input eigenvectors upper", "torch.linalg.eigh"),
    "btrifact": Old("A", "torch.linalg.lu_factor"),
    "lu": Old("A", "torch.linalg.lu_factor", removed=False),
    "qr": Old("input some", "torch.linalg.qr", removed=False),
    "matrix_rank": Old("input tol symmetric", "torch.linalg.matrix_rank"),
}
# No other library has methods of these names.
_DISTINCTIVE = ("gesv", "trtrs", "gels", "btrisolve", "btrifact", "potrf", "potri", "potrs", "symeig")
_UPPER_BY_DEFAULT = ("potrf", "potri", "potrs")
# The old results were named tuples, and the helpers give plain ones.
_FIELDS = {"solution": 0, "eigenvalues": 0, "LU": 1, "QR": 1, "cloned_coefficient": 1, "eigenvectors": 1}
ByParameter = dict[str, ast.expr]  # A call's arguments, in the order of the old parameters.


@rule.on_call(*(f"torch.{name}" for name in OLD))
@rule.on_method(*OLD)
def rewrite(node: ast.Call, facts: Facts) -> Report | None:
    name = tensors.operation_name(node, facts)
    if name not in OLD:
        return None
    doubt = None
    if not facts.callee(node) and name in _DISTINCTIVE:
        if not operations.is_tensor_method(node, facts, distinctive=True):
            return None
    elif not facts.callee(node):
        if not operations.is_shared_method_of_tensor(node, facts):
            return None
        doubt = unless_proved(facts[syntax.receiver(node)], "it is a tensor")
    old, message = OLD[name], _message(name)
    given = _by_parameter(node, old, facts)
    if given is None:
        if old.removed:
            return manual(node, message, "port it by hand, minding the order and the triangle")
        return None
    if old.helper is None:
        return fix(node, message, doubt, Replace(node, "$0", _successor(name, given, facts)))
    edits = _solution_alone(node, old, given, facts) or _through_helper(node, old.helper, facts)
    return fix(node, message, doubt, *edits)


def _message(name: str) -> str:
    return f"`{name}` has given way to `{OLD[name].successor}`"


def _by_parameter(node: ast.Call, old: Old, facts: Facts) -> ByParameter | None:
    """None if some argument cannot be interpreted, or the first is missing."""
    names, operands, keywords = old.parameters.split(), operations.operands(node, facts), templates.keywords_of(node)
    if syntax.has_stars(node) or len(operands) > len(names) or not keywords.keys() <= set(names):
        return None
    given = dict(zip(names, operands, strict=False)) | keywords
    if names[0] not in given:
        return None
    return {name: given[name] for name in names if name in given}


def _successor(name: str, given: ByParameter, facts: Facts) -> Code:
    successor, first = OLD[name].successor, next(iter(given.values()))
    if name == "symeig":
        return templates.call(successor, first, UPLO=_word_for(given.get("upper"), on="U", off="L"))
    if name == "qr" and "some" in given:
        return templates.call(successor, first, mode=_word_for(given["some"], on="reduced", off="complete"))
    if name == "matrix_rank":
        return templates.call(successor, first, tol=given.get("tol"), hermitian=given.get("symmetric"))
    matrices: list[ast.expr | Code] = [value for parameter, value in given.items() if parameter != "upper"]
    if name == "potrs":
        matrices[0] = _as_columns(first, facts)
    return templates.call(successor, *matrices, upper=_upper(name, given.get("upper")))


def _as_columns(right: ast.expr, facts: Facts) -> ast.expr | Code:
    """A vector was taken for one column."""
    value = facts[right]
    if value.rank is None or not value.is_proved:
        return templates.call(_solvers.COLUMNS, right)
    return Code("$0.unsqueeze(1)", right) if value.rank == 1 else right


def _word_for(flag: ast.expr | None, on: str, off: str) -> Code:
    """For a flag that was on by default, and has become a choice between two words."""
    if flag is None:
        return Code(f'"{on}"')
    if isinstance(flag, ast.Constant):
        return Code(f'"{on if flag.value else off}"')
    return Code(f'"{on}" if $0 else "{off}"', flag)


def _upper(name: str, flag: ast.expr | None) -> ast.expr | Code | None:
    """What to pass to a successor, for which it is off by default."""
    if flag is None and name in _UPPER_BY_DEFAULT:
        return Code("True")
    if isinstance(flag, ast.Constant) and not flag.value:
        return None
    return flag


def _solution_alone(node: ast.Call, old: Old, given: ByParameter, facts: Facts) -> list[Edit]:
    """Edits for a solver whose second result is not used."""
    if old.helper not in (_solvers.SOLVE, _solvers.TRIANGULAR) or "transpose" in given or "A" not in given:
        return []
    right, matrix, *_ = given.values()
    if syntax.contains(right, ast.Call) and syntax.contains(matrix, ast.Call):
        return []  # The successor takes them in the other order, which would reorder their effects.
    if facts[right].rank in (None, 0, 1):
        return []  # A vector gave a column, and would now give a vector.
    upper: ast.expr | Code | None = None
    if old.helper is _solvers.TRIANGULAR:
        upper = given.get("upper") or Code("True")
    code = templates.call(old.successor, matrix, right, upper=upper, unitriangular=given.get("unitriangular"))
    match parent := facts.parents[node]:
        case ast.Subscript(slice=ast.Constant(0)) | ast.Attribute(attr="solution"):
            return [Replace(parent, "$0", code)]
        case ast.Assign([ast.Tuple([ast.Name(kept), ast.Name(unused)]) as pair]):
            if not any(map(syntax.is_read, facts.mentions[unused])):
                return [Replace(node, "$0", code), Replace(pair, kept)]
    return []


def _through_helper(node: ast.Call, helper: Helper, facts: Facts) -> list[Edit]:
    call = templates.call(helper, *operations.operands(node, facts), **templates.keywords_of(node))
    edits: list[Edit] = [templates.replace(node, call)]
    for use in flow.aliases(node, facts):
        field = flow.next_attribute(use, facts)
        if field in _FIELDS:
            edits.append(Replace(facts.parents[use], f"$0[{_FIELDS[field]}]", use))
    return edits


@rule.on_name(*(f"torch.{name}" for name, old in OLD.items() if old.removed))
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    if flow.is_callee(node, facts) or not flow.is_written_out(node, facts):
        return None
    if guards.version_guard(node, facts.name(node), facts):
        return None
    name = facts.name(node).removeprefix("torch.")
    helper = OLD[name].helper
    if helper and (edit := renames.inlining(node, facts, helper)):
        return safe(node, _message(name), edit)
    return manual(node, _message(name), "pass a function that calls it, minding the order and the triangle")


@rule.on_call("torch.chain_matmul")
def chain(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) < 2 or not syntax.is_by_position(node):
        return None
    edit = Replace(node, f"${{torch.linalg.multi_dot}}([{templates.holes(len(node.args))}])", *node.args)
    return safe(node, "`chain_matmul` is deprecated", edit)


@rule.on_call("torch.dot")
@rule.on_method("dot")
def flatten(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.era.legacy:
        return None
    if facts.callee(node) != "torch.dot" and not operations.is_tensor_method(node, facts):
        return None
    sides = operations.operands(node, facts)
    if not any(_has_several_dimensions(facts[side]) for side in sides):
        return None
    edits = (append(side, ".flatten()") for side in sides if facts[side].rank != 1)
    return safe(node, "`dot` flattened its arguments, and now takes only vectors", *edits)


def _has_several_dimensions(value: Value) -> bool:
    return value.is_tensor and value.is_proved and value.rank is not None and value.rank > 1
