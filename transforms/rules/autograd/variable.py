"""`Variable(x)` is no longer needed.

It becomes `x`. It becomes `x.detach()` where the wrapper mattered: in code for 0.4 or later, where `x` may carry
history, and where the Variable is later changed in place while `x` lives on. With `requires_grad=True` it becomes a
fresh leaf that shares its memory, as it was. An assignment that is left doing nothing is removed.
A wrapper that passes on `**kwargs` calls a small function instead.
"""

import ast
import re
from collections.abc import Iterator

from torch_migrate.transforms.domain import volatility
from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.dtypes import TYPE_NAME
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Delete, DropImport, Edit, Helper, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, manual, note, safe

rule = Rule(
    "variable",
    __doc__,
    example=("x = Variable(image, requires_grad=True)", "x = image.detach().requires_grad_()"),
    errors=(r"Variable data has to be a tensor",),
)

MESSAGE = "`Variable` is merged into `Tensor`"
_AS_LEAF = Helper(
    "_as_leaf",
    '''
def $name(data, requires_grad=False, volatile=False):
    """A tensor without history that shares data's memory. In place of `volatile`, use torch.no_grad()."""
    return data.detach().requires_grad_(requires_grad)
''',
)
_TAKE_REQUIRES_GRAD = frozenset(f"torch.{name}" for name in ("zeros", "ones", "rand", "randn", "eye"))
_MAKE_TENSORS = _TAKE_REQUIRES_GRAD | {
    f"torch.{name}" for name in ("from_numpy", "arange", "linspace", "cat", "stack", "tensor")
}


@rule.on_call(VARIABLE)
def unwrap(node: ast.Call, facts: Facts) -> Report | None:
    data = syntax.argument(node, 0, "data")
    if any(keyword.arg not in ("data", "requires_grad", "volatile", None) for keyword in node.keywords):
        return manual(node, f"{MESSAGE}, and it has an argument that is not known", "pass the tensor on as it is")
    if waiting := _waits_for(node, facts):
        return manual(node, "`volatile` is ignored now", waiting)
    if syntax.has_stars(node):
        return safe(node, MESSAGE, Replace(node.func, "${_as_leaf}", _AS_LEAF))
    if data is None:
        return safe(node, MESSAGE, Replace(node, "${torch.empty}(0)"))
    if is_repackaging(node, facts) and facts.options.enables("repackage-hidden"):
        return None
    edit = _removal(facts.statement(node), facts) or _unwrapped(node, data, facts)
    if _is_volatile(node) and facts.era.legacy and not _is_accounted_for(node, facts):
        return assumed(
            node,
            f"{MESSAGE}, and `volatile` is ignored",
            "no layer is seen to take this data outside `no_grad`, so at worst a graph is kept",
            edit,
        )
    return safe(node, MESSAGE, edit)


def is_repackaging(node: ast.Call, facts: Facts) -> bool:
    """`Variable(h.data)`, and nothing more."""
    data = syntax.argument(node, 0, "data")
    is_data = isinstance(data, ast.Attribute) and data.attr == "data" and facts[data.value].may_be_tensor
    return is_data and _gradient_flag(node) is None and not _is_volatile(node) and not syntax.has_stars(node)


def _gradient_flag(node: ast.Call) -> ast.expr | None:
    flag = syntax.argument(node, 1, "requires_grad")
    return None if syntax.is_constant(flag, False, None, 0) else flag


def _is_volatile(node: ast.Call) -> bool:
    flag = syntax.argument(node, 2, "volatile")
    return flag is not None and not syntax.is_constant(flag, False)


def _is_accounted_for(node: ast.Call, facts: Facts) -> bool:
    return bool(facts.effects.files_that_consume(node)) or facts.effects.is_graphless(node)


def _waits_for(node: ast.Call, facts: Facts) -> str | None:
    """`volatile` must stay until the code that it affects has its `no_grad`."""
    if not facts.era.legacy:
        return None
    files = facts.effects.files_that_consume(node)
    if files and not facts.options.enables("volatile"):
        return "select the rule `volatile` too"
    others = sorted(path for path in files if not facts.project.is_rewritten(path))
    return (
        f"this edit needs another file: migrate {', '.join(others)} first, or together with this one"
        if others
        else None
    )


def _unwrapped(node: ast.Call, data: ast.expr, facts: Facts) -> Edit:
    flag = _gradient_flag(node)
    if flag is None:
        return Replace(node, "$0.detach()" if _needs_detaching(node, data, facts) else "$0", data)
    if facts.callee(data) in _TAKE_REQUIRES_GRAD and isinstance(data, ast.Call) and not data.keywords and data.args:
        return _with_keyword(node, data, flag)
    if isinstance(data, ast.Attribute) and data.attr == "data" and facts[data.value].may_be_tensor:
        data, template = data.value, "$0.detach()"
    else:
        template = (
            "$0" if _is_fresh(data, facts) and (facts.era.legacy or facts[data].history is False) else "$0.detach()"
        )
    return Replace(
        node, template + (".requires_grad_()" if syntax.is_constant(flag, True) else ".requires_grad_($1)"), data, flag
    )


def _with_keyword(node: ast.Call, data: ast.Call, flag: ast.expr) -> Edit:
    holes = [data.func, *data.args, flag]
    sizes = ", ".join(f"*${at}" if isinstance(arg, ast.Starred) else f"${at}" for at, arg in enumerate(data.args, 1))
    return Replace(
        node,
        f"$0({sizes}, requires_grad=${len(holes) - 1})",
        *(h.value if isinstance(h, ast.Starred) else h for h in holes),
    )


def _is_fresh(node: ast.expr, facts: Facts) -> bool:
    """Nothing else can refer to this tensor object."""
    name, method = facts.callee(node), syntax.method_name(node)
    if name:
        return name in _MAKE_TENSORS or bool(TYPE_NAME.fullmatch(name))
    if isinstance(node, ast.Call) and method:
        return method in ("clone", "new", "view", "unsqueeze", "repeat") or _is_fresh(syntax.receiver(node), facts)
    return isinstance(node, ast.BinOp)


def _needs_detaching(node: ast.Call, data: ast.expr, facts: Facts) -> bool:
    if syntax.method_name(data) == "detach" or getattr(data, "attr", "") == "data":
        return False
    if not facts.era.legacy:
        return facts[data].history is not False
    if facts[data].variable and facts[data].history:
        return True
    target = flow.bound_to(node, facts)
    if _is_fresh(data, facts) or target is None or syntax.same(target, data):
        return False
    # An in-place change would leave its history, or its `requires_grad`, on the tensor that was wrapped.
    reads = flow.reads(target, facts)
    flagged = any(getattr(facts.parents[read], "attr", "") == "requires_grad" for read in reads)
    return flagged or any(flow.is_written(read, facts) for read in reads)


def _does_nothing(statement: ast.stmt, facts: Facts) -> bool:
    """`x, y = Variable(x), Variable(y)`"""
    if isinstance(statement, ast.If):
        return volatility.is_pure(statement.test) and all(
            _does_nothing(s, facts) for s in statement.body + statement.orelse
        )
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return False
    targets, values = (getattr(side, "elts", [side]) for side in (statement.targets[0], statement.value))
    for target, value in zip(targets, values, strict=False):
        if isinstance(value, ast.Call) and facts.callee(value) == VARIABLE and len(value.args) == 1:
            plain = not syntax.has_stars(value) and all(k.arg in ("requires_grad", "volatile") for k in value.keywords)
            if (
                not plain
                or _gradient_flag(value)
                or _waits_for(value, facts)
                or _needs_detaching(value, value.args[0], facts)
            ):
                return False
            value = value.args[0]
        if not isinstance(target, ast.Name | ast.Attribute | ast.Subscript) or not syntax.same(target, value):
            return False
    return len(targets) == len(values)


def _is_elif(node: ast.If, facts: Facts) -> bool:
    above = facts.parents[node]
    return isinstance(above, ast.If) and above.orelse == [node]


def _removal(statement: ast.stmt, facts: Facts) -> Edit | None:
    if not isinstance(statement, ast.Assign) or not _does_nothing(statement, facts):
        return None
    outer = facts.parents[statement]
    return Delete(
        outer if isinstance(outer, ast.If) and not _is_elif(outer, facts) and _does_nothing(outer, facts) else statement
    )


def _without_volatile(statement: ast.stmt) -> str:
    return re.sub(r", volatile=[\w. ]+(?=[,)])|, requires_grad=False", "", ast.unparse(statement))


@rule.on(ast.If)
def merge_branches(node: ast.If, facts: Facts) -> Report | None:
    """Two branches that differed only in `volatile` are left the same."""
    if len(node.body) != 1 or len(node.orelse) != 1 or not isinstance(node.body[0], ast.Assign):
        return None
    calls = [inner for inner in ast.walk(node) if isinstance(inner, ast.Call) and facts.callee(inner) == VARIABLE]
    if (
        not any(map(_is_volatile, calls))
        or any(_waits_for(call, facts) for call in calls)
        or _does_nothing(node, facts)
    ):
        return None
    if _is_elif(node, facts) or not volatility.is_pure(node.test) or node.body[0].lineno != node.body[0].end_lineno:
        return None
    if _without_volatile(node.body[0]) != _without_volatile(node.orelse[0]):
        return None
    return safe(node, "without `volatile`, these branches are the same", Replace(node, "$0", node.body[0]))


@rule.on_name(VARIABLE)
def other_mention(node: ast.AST, facts: Facts) -> Iterator[Report]:
    parent = facts.parents[node]
    if isinstance(node, ast.alias) and facts.imports.only_passes_on(node):
        yield note(node, f"{MESSAGE}; this import stays for scripts outside the tree that get it by a star import")
    elif isinstance(node, ast.alias):
        yield safe(node, f"{MESSAGE}, so it need not be imported", DropImport(node))
    elif flow.is_callee(node, facts) or is_type_test(node, facts) or getattr(parent, "attr", "") == "_execution_engine":
        return
    elif isinstance(parent, ast.ClassDef | ast.Attribute):
        yield manual(node, f"{MESSAGE}, so it cannot be extended", "use `torch.Tensor`, or a plain function")
    elif facts.callee(parent) == "builtins.map":
        yield safe(node, MESSAGE, Replace(node, "${torch.Tensor}.detach"))
    elif any(
        isinstance(outer, ast.arg)
        or node is getattr(outer, "returns", None)
        or node is getattr(outer, "annotation", None)
        for outer in facts.ancestors(node)
    ):
        yield safe(node, MESSAGE, Replace(node, "${torch.Tensor}"))
    elif (alias := flow.bound_to(node, facts)) and all(
        flow.is_callee(m, facts) for m in facts.mentions[alias.id] if m is not alias
    ):
        yield safe(node, f"{MESSAGE}, so this alias is not needed", Replace(node, "${torch.Tensor}.detach"))
    else:
        yield manual(
            node,
            f"{MESSAGE}, and it is passed around here",
            "use `torch.Tensor` as a type, or `torch.Tensor.detach` as a function",
        )


def is_type_test(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parents[node]
    parent = facts.parents[parent] if isinstance(parent, ast.Tuple | ast.List | ast.Set) else parent
    return facts.callee(parent) in ("builtins.isinstance", "builtins.issubclass") or isinstance(parent, ast.Compare)
