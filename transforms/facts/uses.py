"""What becomes of a value: the places that it flows to within its function, and what they need of it."""

from __future__ import annotations

import ast
import enum
import re
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.models import methods


class Use(enum.Enum):
    TENSOR = "a tensor's method is called on it, or it is indexed"
    NUMBER = "it is used as a key, rounded or tested as a Python number"
    SHOWN = "it is printed"
    CONVERTED = "it is formatted, converted or compared as one number"
    OPERAND = "it meets a tensor"
    KEPT = "it is stored, returned or passed on"


_WANT_NUMBERS = frozenset(
    {
        "builtins.round",
        "builtins.isinstance",
        "builtins.hash",
        "builtins.chr",
        "json.dumps",
        "json.dump",
        "builtins.type",
    }
)
_SHOW = frozenset({"builtins.print", "builtins.str", "builtins.repr"})
_CONVERT = frozenset({"builtins.float", "builtins.int", "builtins.bool", "builtins.range", "builtins.format"})
_TRANSPARENT = frozenset({"builtins.abs", "builtins.max", "builtins.min"})
_CONVERSION = re.compile(r"%(?:\([^)]*\))?[-+ #0]*[\d*]*(?:\.[\d*]+)?([a-zA-Z%])")


def called_method(node: ast.AST, facts: Facts) -> ast.Call | None:
    """The call `node.something(...)`, if that is what is done with it."""
    attribute = facts.parents.get(node)
    call = facts.parents.get(attribute) if isinstance(attribute, ast.Attribute) else None
    return call if isinstance(call, ast.Call) and call.func is attribute else None


def next_method(node: ast.AST, facts: Facts) -> str:
    return syntax.method_name(called_method(node, facts))


def is_callee(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents.get(node)
    return isinstance(parent, ast.Call) and parent.func is node


def reads(target: ast.Name, facts: Facts) -> list[ast.Name]:
    """The places that may read what is assigned here: up to the next assignment beside it."""
    scope, statement = facts.scope(target), facts.statement(target)
    beside = facts.parents[statement]
    found = []
    limit: ast.stmt | None = None
    for mention in facts.mentions[target.id]:
        own = facts.statement(mention)
        if mention is target or (own.lineno, own.col_offset) < (statement.lineno, statement.col_offset):
            continue
        if limit is not None and own is not limit:
            break
        if facts.scope(mention) is not scope or (
            own is statement and isinstance(statement, ast.Assign | ast.AugAssign)
        ):
            continue
        if isinstance(mention.ctx, ast.Load) or isinstance(own, ast.AugAssign):
            found.append(mention)
        elif facts.parents[own] is beside or facts.parents[own] is statement:
            limit = own
    return found


def definitions(name: ast.Name, facts: Facts) -> list[ast.expr]:
    """What this variable was assigned, in its own scope, before this place."""
    scope = facts.scope(name)
    found = []
    for mention in facts.mentions[name.id]:
        assignment = facts.parents[mention]
        if not isinstance(assignment, ast.Assign) or mention not in assignment.targets:
            continue
        if facts.scope(mention) is scope and name in reads(mention, facts):
            found.append(assignment.value)
    return found


def bound_to(node: ast.AST, facts: Facts) -> ast.Name | None:
    """The variable that this expression is assigned to, alone or as part of a tuple."""
    parent = facts.parents.get(node)
    target: ast.AST | None = None
    if isinstance(parent, ast.Assign) and node is parent.value:
        target = parent.targets[0]
    elif isinstance(parent, ast.Tuple) and isinstance(assignment := facts.parents[parent], ast.Assign):
        targets = assignment.targets[0]
        if parent is assignment.value and isinstance(targets, ast.Tuple) and len(targets.elts) == len(parent.elts):
            target = targets.elts[parent.elts.index(node)]  # type: ignore[arg-type]
    return target if isinstance(target, ast.Name) else None


def aliases(node: ast.AST, facts: Facts) -> list[ast.AST]:
    """The expression itself, and the reads of the variable that it is assigned to."""
    target = bound_to(node, facts)
    return [node, *(reads(target, facts) if target else ())]


def is_only_called(node: ast.AST, facts: Facts) -> bool:
    """This function is called here, or assigned to a variable that is called and used for nothing else."""
    return all(is_callee(use, facts) for use in aliases(node, facts)[1:] or [node])


def is_written(node: ast.AST, facts: Facts, depth: int = 0) -> bool:
    """The tensor is changed in place through this expression, a view of it, or a variable that it is assigned to."""
    parent = facts.parents.get(node)
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return not isinstance(node, ast.Name) or isinstance(parent, ast.AugAssign)
    if isinstance(parent, ast.Subscript) and node is parent.value:
        return not facts[parent].is_number and is_written(parent, facts, depth) or isinstance(parent.ctx, ast.Store)
    if call := called_method(node, facts):
        name = syntax.method_name(call)
        views = ("view", "view_as", "t", "transpose", "narrow", "select", "squeeze", "unsqueeze", "numpy", "permute")
        return syntax.is_in_place(name) or (name in views and is_written(call, facts, depth))
    if isinstance(parent, ast.keyword):
        return parent.arg in ("out", "tensor")
    if isinstance(parent, ast.Call) and parent.args and parent.args[0] is node:
        name = facts.callee(parent)
        return (
            ".init." in name
            or name.startswith("torch.distributed.")
            or (not name and "init" in ast.unparse(parent.func))
        )
    target = bound_to(node, facts)
    return target is not None and depth < 2 and any(is_written(read, facts, depth + 1) for read in reads(target, facts))


def uses(node: ast.AST, facts: Facts) -> set[Use]:
    """What is asked of a value that may be a number or a 0-d tensor."""
    return set(_uses(node, facts, 0))


def _uses(node: ast.AST, facts: Facts, depth: int) -> Iterator[Use]:
    parent = facts.parents.get(node)
    if isinstance(parent, ast.Attribute) or (isinstance(parent, ast.Subscript) and node is parent.value):
        yield Use.TENSOR
    elif target := bound_to(node, facts):
        yield Use.KEPT
        yield from variable_uses(target, facts, depth + 1)
    elif isinstance(parent, ast.BinOp):
        yield from _operand(node, parent, facts, depth)
    elif isinstance(parent, ast.Compare):
        yield from _compared(node, parent, facts, depth)
    elif isinstance(parent, ast.Call | ast.keyword):
        yield from _passed(node, parent if isinstance(parent, ast.Call) else facts.parents[parent], facts, depth)
    elif isinstance(parent, ast.Subscript):
        box = facts[parent.value]
        yield (
            Use.NUMBER
            if box.sort is Sort.MAPPING
            else Use.KEPT
            if box.is_unknown or box.sort is Sort.OBJECT
            else Use.CONVERTED
        )
    elif isinstance(parent, ast.Tuple | ast.List | ast.ListComp | ast.GeneratorExp):
        yield from _listed(node, parent, facts)
    elif (
        isinstance(parent, ast.Set | ast.SetComp)
        or node in getattr(parent, "keys", ())
        or node is getattr(parent, "key", None)
    ):
        yield Use.NUMBER
    elif node is getattr(parent, "test", None) or isinstance(parent, ast.Slice | ast.FormattedValue | ast.Expr):
        yield Use.CONVERTED
    elif isinstance(parent, ast.UnaryOp | ast.BoolOp | ast.IfExp):
        yield from [Use.CONVERTED] if isinstance(getattr(parent, "op", None), ast.Not) else _uses(parent, facts, depth)
    elif isinstance(parent, ast.AugAssign) and node is parent.value:
        yield from _accumulated(node, parent.target, facts, depth)
    elif isinstance(parent, ast.Assign) and all(
        isinstance(t, ast.Subscript) and facts[t.value].is_tensor for t in parent.targets
    ):
        yield Use.OPERAND
    else:
        yield Use.KEPT


def variable_uses(target: ast.Name, facts: Facts, depth: int = 0) -> set[Use]:
    return {use for read in reads(target, facts) for use in _uses(read, facts, depth)} if depth < 3 else set()


def _accumulated(node: ast.AST, target: ast.expr, facts: Facts, depth: int) -> Iterator[Use]:
    whole = facts[target.value if isinstance(target, ast.Subscript) else target]
    # An element of the very tensor that is being changed would change with it.
    yield Use.OPERAND if whole.is_tensor and not isinstance(node, ast.Subscript) else Use.KEPT
    if isinstance(target, ast.Name) and not whole.is_tensor:
        yield from variable_uses(target, facts, depth + 1)


def _operand(node: ast.AST, parent: ast.BinOp, facts: Facts, depth: int) -> Iterator[Use]:
    other = facts[parent.right if node is parent.left else parent.left]
    if isinstance(parent.op, ast.Mod) and other.sort is Sort.TEXT:
        yield _formatted(parent, 0)
    elif other.is_tensor:
        yield Use.OPERAND
    elif (
        other.sort in (Sort.ARRAY, Sort.SEQUENCE) or facts[node].dtype == "bool" or isinstance(parent.op, ast.FloorDiv)
    ):
        yield Use.KEPT
    else:
        yield from _uses(parent, facts, depth)


def _formatted(operation: ast.BinOp, position: int) -> Use:
    text = getattr(operation.left, "value", None)
    codes = [code for code in _CONVERSION.findall(text) if code != "%"] if isinstance(text, str) else []
    return Use.CONVERTED if position < len(codes) and codes[position] in "dfeEgGi" else Use.SHOWN


def _compared(node: ast.AST, parent: ast.Compare, facts: Facts, depth: int) -> Iterator[Use]:
    others = [facts[side] for side in (parent.left, *parent.comparators) if side is not node]
    if isinstance(parent.ops[0], ast.In | ast.NotIn):
        yield Use.NUMBER if node is parent.left else Use.TENSOR
    elif isinstance(parent.ops[0], ast.Is | ast.IsNot):
        yield Use.CONVERTED if others[0].sort is Sort.NONE else Use.NUMBER
    elif any(other.is_tensor for other in others):
        yield Use.OPERAND
    else:
        yield from (use for use in _uses(parent, facts, depth) if use is not Use.TENSOR)


def _listed(
    node: ast.AST, parent: ast.Tuple | ast.List | ast.ListComp | ast.GeneratorExp, facts: Facts
) -> Iterator[Use]:
    outer = facts.parents[parent]
    if isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Mod) and isinstance(parent, ast.Tuple):
        yield _formatted(outer, parent.elts.index(node))  # type: ignore[arg-type]
    elif isinstance(outer, ast.Subscript) and parent is outer.slice:
        yield Use.CONVERTED if facts[outer.value].sort in (Sort.TENSOR, Sort.ARRAY) else Use.KEPT
    else:
        yield Use.TENSOR if facts.callee(outer) in ("torch.cat", "torch.stack", "torch.hstack") else Use.KEPT


def _passed(node: ast.AST, call: ast.AST, facts: Facts, depth: int) -> Iterator[Use]:
    if not isinstance(call, ast.Call):
        yield Use.KEPT
        return
    name, method = facts.callee(call), syntax.method_name(call)
    owner = facts[syntax.receiver(call)] if method else None
    first = bool(call.args) and call.args[0] is node
    if name in _WANT_NUMBERS:
        yield Use.NUMBER
    elif name in _SHOW:
        yield Use.SHOWN
    elif name in _CONVERT or name.startswith("math.") or (method == "format" and not name):
        yield Use.CONVERTED
    elif name in _TRANSPARENT and (len(call.args) > 1 or name.endswith("abs")):
        yield from _uses(call, facts, depth)
    elif name == "builtins.len" or (first and name.startswith("torch.") and _takes_tensor(name)):
        yield Use.TENSOR
    elif owner and owner.is_tensor:
        yield Use.KEPT if syntax.is_in_place(method) and isinstance(node, ast.Subscript) else Use.OPERAND
    elif (
        first
        and method in ("get", "add", "index", "setdefault", "count")
        and owner
        and owner.sort in (Sort.MAPPING, Sort.SEQUENCE)
    ):
        yield Use.NUMBER
    else:
        yield Use.TENSOR if facts.is_a(call.func, "torch.nn.") and facts[node].sort is not Sort.BOXED else Use.KEPT


def _takes_tensor(name: str) -> bool:
    return name.startswith(("torch.nn.functional.", "torch.autograd.", "torch.atleast")) or methods.has_method(name[6:])


_LOSS_NAME = re.compile(r"loss|cost|err|criterion|crit\b|acc|penalty|kld?\b|nll|perplexity", re.IGNORECASE)


def is_named_like_a_loss(node: ast.expr) -> bool:
    """Weak evidence, for use only where a wrong guess would raise."""
    return bool(_LOSS_NAME.search(ast.unparse(node)))


def sign_of_a_number(node: ast.AST, facts: Facts) -> str | None:
    """Evidence that this was a Python number and not a row."""
    statement, asked = facts.statement(node), uses(node, facts)
    for use in (Use.NUMBER, Use.CONVERTED):
        if use in asked:
            return str(use.value)
    if isinstance(statement, ast.AugAssign) and facts[statement.target].is_number:
        return "it is added to a Python number"
    if any(node is getattr(outer, "slice", None) for outer in facts.ancestors(node)):
        return "it is used as an index"
    return None


_TAKE_INTEGERS = re.compile(
    r"builtins\.range|numpy\.(zeros|ones|empty|reshape)|torch\.(zeros|ones|randn?|(cuda\.)?\w*Tensor)"
    r"|torch\.nn\.(Linear|Conv\w+|BatchNorm\w+|Embedding|LSTM\w*|GRU\w*|RNN\w*|\w+Pool\dd)"
)


def must_be_integer(node: ast.AST, facts: Facts, depth: int = 0) -> bool:
    """It is used as a size, a count or an index, or is part of a sum or product that is."""
    for use in aliases(node, facts):
        parent = facts.parents[use]
        if isinstance(parent, ast.Tuple | ast.keyword):
            use, parent = parent, facts.parents[parent]
        if isinstance(parent, ast.Slice) or (isinstance(parent, ast.Subscript) and use is parent.slice):
            return True
        if _TAKE_INTEGERS.fullmatch(facts.callee(parent)) or syntax.method_name(parent) in (
            "view",
            "reshape",
            "narrow",
            "repeat",
            "expand",
        ):
            return True
        is_whole_arithmetic = isinstance(parent, ast.BinOp) and isinstance(
            parent.op, ast.Add | ast.Sub | ast.Mult | ast.Div
        )
        if is_whole_arithmetic and depth < 4 and must_be_integer(parent, facts, depth + 1):
            return True
    return False
