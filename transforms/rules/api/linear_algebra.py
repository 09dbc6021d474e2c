"""`gesv`, `potrf`, `symeig` and the rest moved to `torch.linalg`, with other argument orders and triangles.

`potrf` and `symeig` used the upper triangle, and their successors use the lower; the solvers took the right-hand side
first and returned a pair. Where a result has another layout today (`gels`, `eig`), a small function keeps the old one.
"""

import ast
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts, flow, guards, operations, syntax
from torch_migrate.transforms.rules.api import old_functions
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Code, Edit, Helper, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, safe

rule = Rule(
    "linear-algebra",
    __doc__,
    example=("x, _ = torch.gesv(b, a)", "x = torch.linalg.solve(a, b)"),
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
    helper: Helper | None = None
    removed: bool = True


_SOLVE = Old("B A", "linalg.solve", old_functions.SOLVE)
_TRIANGULAR = Old("b A upper transpose unitriangular", "linalg.solve_triangular", old_functions.TRIANGULAR)
_LEAST_SQUARES = Old("B A", "linalg.lstsq", old_functions.LEAST_SQUARES)
OLD = {
    "gesv": _SOLVE,
    "solve": _SOLVE,
    "trtrs": _TRIANGULAR,
    "triangular_solve": _TRIANGULAR._replace(removed=False),
    "gels": _LEAST_SQUARES,
    "lstsq": _LEAST_SQUARES,
    "eig": Old("a eigenvectors", "linalg.eig", old_functions.EIG),
    "btrisolve": Old("b LU_data LU_pivots", "linalg.lu_solve", old_functions.LU_SOLVE),
    "lu_solve": Old("b LU_data LU_pivots", "linalg.lu_solve", old_functions.LU_SOLVE, removed=False),
    "potrf": Old("a upper", "linalg.cholesky"),
    "cholesky": Old("input upper", "linalg.cholesky", removed=False),
    "potri": Old("u upper", "cholesky_inverse"),
    "potrs": Old("b u upper", "cholesky_solve"),
    "symeig": Old("input eigenvectors upper", "linalg.eigh"),
    "btrifact": Old("A", "linalg.lu_factor"),
    "lu": Old("A", "linalg.lu_factor", removed=False),
    "qr": Old("input some", "linalg.qr", removed=False),
    "matrix_rank": Old("input tol symmetric", "linalg.matrix_rank"),
}
_DISTINCTIVE = ("gesv", "trtrs", "gels", "btrisolve", "btrifact", "potrf", "potri", "potrs", "symeig")
_FIELDS = {"solution": 0, "eigenvalues": 0, "LU": 1, "QR": 1, "cloned_coefficient": 1, "eigenvectors": 1}
Bound = dict[str, ast.expr]


def _bind(node: ast.Call, old: Old, facts: Facts) -> Bound | None:
    names, operands = old.parameters.split(), operations.operands(node, facts)
    if syntax.has_stars(node) or len(operands) > len(names) or any(k.arg not in names for k in node.keywords):
        return None
    bound = dict(zip(names, operands, strict=False)) | {str(k.arg): k.value for k in node.keywords}
    return {name: bound[name] for name in names if name in bound} if names[0] in bound else None


def _written(function: str, *positional: ast.expr, **keywords: ast.expr | Code | None) -> Code:
    named = {name: value for name, value in keywords.items() if value}
    holes = [f"{name}${at}" for at, name in enumerate([""] * len(positional) + [f"{name}=" for name in named])]
    return Code(f"${{torch.{function}}}({', '.join(holes)})", *positional, *named.values())


def _choice(flag: ast.expr | None, yes: str, no: str) -> Code:
    """For a flag that was on by default."""
    if flag is None or isinstance(flag, ast.Constant):
        return Code(f'"{yes if flag is None or flag.value else no}"')
    return Code(f'"{yes}" if $0 else "{no}"', flag)


def _direct(name: str, given: Bound) -> Code:
    successor, first = OLD[name].successor, next(iter(given.values()))
    if name == "symeig":
        return _written(successor, first, UPLO=_choice(given.get("upper"), "U", "L"))
    if name == "qr":
        return _written(
            successor, first, mode=_choice(given["some"], "reduced", "complete") if "some" in given else None
        )
    if name == "matrix_rank":
        return _written(successor, first, tol=given.get("tol"), hermitian=given.get("symmetric"))
    upper = given.get("upper") or (Code("True") if name.startswith("potr") else None)
    matrices = [value for parameter, value in given.items() if parameter != "upper"]
    return _written(successor, *matrices, upper=None if isinstance(upper, ast.Constant) and not upper.value else upper)


def _solution_alone(node: ast.Call, old: Old, given: Bound, facts: Facts) -> list[Edit]:
    """Edits for a solver whose second result is not used."""
    if not old.successor.startswith("linalg.solve") or "transpose" in given or "A" not in given:
        return []
    right, matrix = list(given.values())[:2]
    reorders_effects = all(any(isinstance(part, ast.Call) for part in ast.walk(side)) for side in (right, matrix))
    if reorders_effects or (facts[right].rank or 0) < 2:
        return []
    upper = None if old is _SOLVE else given.get("upper") or Code("True")
    code = _written(old.successor, matrix, right, upper=upper, unitriangular=given.get("unitriangular"))
    match parent := facts.parents[node]:
        case ast.Subscript(slice=ast.Constant(0)) | ast.Attribute(attr="solution"):
            return [Replace(parent, "$0", code)]
        case ast.Assign([ast.Tuple([ast.Name(kept), ast.Name(unused)]) as pair]):
            if not any(isinstance(mention.ctx, ast.Load) for mention in facts.mentions[unused]):
                return [Replace(node, "$0", code), Replace(pair, kept)]
    return []


def _through_helper(node: ast.Call, helper: Helper, facts: Facts) -> list[Edit]:
    call = _written("", *operations.operands(node, facts), **{str(k.arg): k.value for k in node.keywords})
    edits: list[Edit] = [Replace(node, call.template.replace("torch.", helper.name), *call.holes, helper)]
    for use in flow.aliases(node, facts):
        if isinstance(field := facts.parents[use], ast.Attribute) and field.attr in _FIELDS:
            edits.append(Replace(field, f"$0[{_FIELDS[field.attr]}]", use))
    return edits


@rule.on_call(*(f"torch.{name}" for name in OLD))
@rule.on_method(*OLD)
def rewrite(node: ast.Call, facts: Facts) -> Report | None:
    name = facts.callee(node).removeprefix("torch.") or syntax.method_name(node)
    if name not in OLD or not (facts.callee(node) or operations.is_tensor_method(node, facts, name in _DISTINCTIVE)):
        return None
    old = OLD[name]
    message = f"`{name}` has given way to `torch.{old.successor}`"
    given = _bind(node, old, facts)
    if given is None:
        return manual(node, message, "port it by hand, minding the order and the triangle") if old.removed else None
    if old.helper:
        return safe(
            node, message, *(_solution_alone(node, old, given, facts) or _through_helper(node, old.helper, facts))
        )
    return safe(node, message, Replace(node, "$0", _direct(name, given)))


@rule.on_name(*(f"torch.{name}" for name, old in OLD.items() if old.removed))
def as_value(node: ast.AST, facts: Facts) -> Report | None:
    name = facts.name(node).removeprefix("torch.")
    old, message = OLD[name], f"`{name}` has given way to `torch.{OLD[name].successor}`"
    if (
        flow.is_callee(node, facts)
        or not flow.is_written_out(node, facts)
        or guards.version_guard(node, facts.name(node), facts)
    ):
        return None
    if old.helper and (edit := renames.inlining(node, facts, old.helper)):
        return safe(node, message, edit)
    return manual(node, message, "pass a function that calls it, minding the order and the triangle")


@rule.on_call("torch.chain_matmul")
def chain(node: ast.Call, facts: Facts) -> Report | None:
    if node.keywords or len(node.args) < 2 or syntax.has_stars(node):
        return None
    matrices = ", ".join(f"${at}" for at in range(len(node.args)))
    return safe(
        node, "`chain_matmul` is deprecated", Replace(node, f"${{torch.linalg.multi_dot}}([{matrices}])", *node.args)
    )


@rule.on_call("torch.dot")
@rule.on_method("dot")
def flatten(node: ast.Call, facts: Facts) -> Report | None:
    if facts.callee(node) != "torch.dot" and not operations.is_tensor_method(node, facts):
        return None
    sides = operations.operands(node, facts)
    wide = [side for side in sides if facts[side].is_tensor and facts[side].sure and (facts[side].rank or 0) > 1]
    if not wide or not facts.era.legacy:
        return None
    edits = (Replace(side, "$0.flatten()", side) for side in sides if facts[side].rank != 1)
    return safe(node, "`dot` flattened its arguments, and now takes only vectors", *edits)
