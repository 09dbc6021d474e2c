"""What each kind of statement does to the variables of its scope."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from torch_migrate.transforms.domain import shapes, volatility
from torch_migrate.transforms.domain.objects import Class, Function
from torch_migrate.transforms.domain.values import (
    MAPPING_,
    NONE,
    SEQUENCE_,
    TENSOR_,
    UNKNOWN,
    VERSION,
    Value,
    Volatility,
    When,
    join,
    sequence_of,
    thing,
    tuple_of,
    unsure,
)
from torch_migrate.transforms.interpret import expressions, narrowing
from torch_migrate.transforms.project.modules import Module

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

Env = dict[str, Value]
_BINDINGS = {"staticmethod": "static", "classmethod": "class", "property": "property"}


def assign(m: Machine, target: ast.expr, value: Value) -> None:
    m.values[target] = value
    if isinstance(target, ast.Name):
        m.bind(target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        _unpack(m, target.elts, value)
    elif isinstance(target, ast.Attribute):
        owner = m.evaluate(target.value)
        m.set_attribute(owner, target.attr, value)
        if isinstance(target.value, ast.Name):
            _note_attribute(m, target.value.id, owner, target, value)
    elif isinstance(target, ast.Subscript):
        box, key = m.evaluate(target.value), m.evaluate(target.slice)
        m.store(box, key.const, m.element(value) if isinstance(target.slice, ast.Slice) else value)
        if box.is_tensor and value.history and isinstance(target.value, ast.Name):
            m.env[target.value.id] = box._replace(history=True)


def _note_attribute(m: Machine, name: str, owner: Value, target: ast.Attribute, value: Value) -> None:
    attribute = target.attr
    if attribute == "volatile" and owner.may_be_tensor and value.truth is not None:
        m.env[name] = owner._replace(
            volatile=Volatility(When.ALWAYS, (target,)) if value.truth else None, history=False
        )
    elif attribute == "requires_grad" and owner.is_tensor and value.truth is not False:
        m.env[name] = owner._replace(history=True, variable=True)
    elif value.is_tensor and not owner.is_tensor:
        m.env[f"{name}.{attribute}"] = value  # Until the end of this call, it is this value and no other.
    else:
        m.env.pop(f"{name}.{attribute}", None)


def _unpack(m: Machine, targets: list[ast.expr], value: Value) -> None:
    star = next((at for at, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    items = None if value.items is None or m.was_grown(value) else list(value.items)
    if items is not None and star is not None and len(items) >= len(targets) - 1:
        end = len(items) - (len(targets) - star - 1)
        items[star:end] = [tuple_of(items[star:end])]
    elif items is None or len(items) != len(targets):
        each = m.element(value)
        items = [sequence_of(each) if at == star else each for at in range(len(targets))]
    for target, item in zip(targets, items, strict=True):
        assign(m, target.value if isinstance(target, ast.Starred) else target, item if value.sure else unsure(item))


def _assign(m: Machine, node: ast.Assign) -> None:
    value = m.evaluate(node.value)
    for target in node.targets:
        assign(m, target, value)
    first = node.targets[0]
    if isinstance(first, ast.Tuple) and not any(isinstance(part, ast.Starred) for part in first.elts):
        _learn_rank(m, node.value, len(first.elts))
    elif isinstance(first, ast.Name) and first.id == "__all__" and isinstance(node.value, ast.List | ast.Tuple):
        m.analysis.exports[m.frame.module] = {e.value for e in node.value.elts if isinstance(e, ast.Constant)}


def _learn_rank(m: Machine, source: ast.expr, rank: int) -> None:
    """`batch, steps = x.size()`"""
    size = source.func if isinstance(source, ast.Call) else source
    if isinstance(size, ast.Attribute) and size.attr in ("size", "shape") and isinstance(size.value, ast.Name):
        x = m.env.get(size.value.id)
        if x and x.sort is TENSOR_ and x.shape is None:
            m.env[size.value.id] = x._replace(shape=shapes.of_rank(rank))


def _annotated(m: Machine, node: ast.AnnAssign) -> None:
    if node.value:
        assign(m, node.target, m.evaluate(node.value))


def _augmented(m: Machine, node: ast.AugAssign) -> None:
    before, change = m.evaluate(node.target), m.evaluate(node.value)
    if before.sort is SEQUENCE_ and before.refs:
        m.store(before, None, m.element(change))
    elif before.sort is not MAPPING_:
        assign(m, node.target, expressions.arithmetic(m, type(node.op), before, change)._replace(const=None))
    m.values[node.target] = before


def merge(a: Env | None, b: Env | None, test: ast.expr | None = None) -> Env | None:
    """The variables where two paths meet. None is a path that does not get there."""
    if a is None or b is None:
        return b if a is None else a
    merged = dict(a)
    for name, value in b.items():
        other = a.get(name)
        if other is None:
            if "." not in name:
                merged[name] = value
        elif other is not value:
            merged[name] = volatility.across_branches(test, other, value) if test else join(other, value)
    for name in a.keys() - b.keys():
        if "." in name:
            del merged[name]
    return merged


def _if(m: Machine, node: ast.If) -> None:
    m.evaluate(node.test)
    decided, refinements = narrowing.test(m, node.test)
    ends: list[Env | None] = []
    for body, taken in ((node.body, True), (node.orelse, False)):
        with m.branch(decided is (not taken), refinements[taken]):
            ends.append(m.env if m.run(body) else None)
    if decided is None:
        m.go_on(merge(ends[0], ends[1], node.test))
        return
    actual, (if_true, if_false) = ends[not decided], ends
    if actual and if_true and if_false and not m.values[node.test].tags & VERSION:
        for name in if_true.keys() & if_false.keys():
            if if_true[name].volatile != if_false[name].volatile:
                actual[name] = volatility.in_one_branch(node.test, if_true[name], if_false[name], decided)
    m.go_on(actual)


def _loop(m: Machine, node: ast.For | ast.AsyncFor | ast.While) -> None:
    each = None if isinstance(node, ast.While) else m.element(m.evaluate(node.iter))
    outer_exits, m.loop_exits = m.loop_exits, []
    m.loop_depth += 1
    for _ in range(2 if m.loop_depth < 4 else 1):
        entry = dict(m.env)
        if isinstance(node, ast.While):
            m.evaluate(node.test)
        else:
            assign(m, node.target, each or UNKNOWN)
        if m.run(node.body):
            m.loop_exits.append(m.env)
        m.env = entry
        for env in m.loop_exits:
            m.env = merge(m.env, env) or entry
        m.loop_exits.clear()
        if all(m.env.get(name, value) == value for name, value in entry.items()):
            break
    m.loop_depth -= 1
    m.loop_exits = outer_exits
    m.ended = False
    m.go_on(m.env if m.run(node.orelse) or _breaks(node) else None)


def _breaks(node: ast.stmt) -> bool:
    return any(isinstance(inner, ast.Break) for inner in ast.walk(node))


def _leave_loop(m: Machine, node: ast.Break | ast.Continue) -> None:
    if not m.unreached:
        m.loop_exits.append(m.env)
    m.ended = True


def _try(m: Machine, node: ast.Try) -> None:
    entry = dict(m.env)
    end = m.env if m.run(node.body) and m.run(node.orelse) else None
    partway = merge(entry, m.env) or entry
    for handler in node.handlers:
        m.env = dict(partway)
        imported = dict(m.frame.imported)
        if handler.type:
            m.evaluate(handler.type)
        if handler.name:
            m.bind(handler.name, UNKNOWN)
        end = merge(end, m.env if m.run(handler.body) else None)
        m.frame.imported.update(imported)
    m.env = end or partway
    m.go_on(m.env if m.run(node.finalbody) and end is not None else None)


def _with(m: Machine, node: ast.With | ast.AsyncWith) -> None:
    graphless = m.graphless
    for item in node.items:
        value = m.evaluate(item.context_expr)
        if item.optional_vars:
            assign(m, item.optional_vars, value)
        if isinstance(item.context_expr, ast.Call):
            m.graphless = m.graphless or m.analysis.disables_grad(m.values.get(item.context_expr.func, UNKNOWN))
    m.ended = not m.run(node.body)
    m.graphless = graphless


def _return(m: Machine, node: ast.Return) -> None:
    m.returns(m.evaluate(node.value) if node.value else NONE)
    m.ended = True


def _raise(m: Machine, node: ast.Raise) -> None:
    expressions.other(m, node)
    m.ended = True


def _function(m: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    function = m.define(node)
    for decorator in node.decorator_list:
        m.evaluate(decorator)
        function.binding = _BINDINGS.get(getattr(decorator, "id", ""), function.binding)
        if getattr(decorator, "attr", "") == "setter":
            return
    m.bind(node.name, thing(function))


def _class(m: Machine, node: ast.ClassDef) -> None:
    cls = m.analysis.classes.get(node) or Class(node, m.frame.module)
    bases = [m.evaluate(base) for base in node.bases]
    cls.derive_from([ref for base in bases for ref in base.refs if ref is not cls])
    outer, sharing, owner = m.env, m.sharing, m.defining
    m.env, m.sharing, m.defining = dict(outer), False, cls
    m.run(node.body)
    cls.members = {name: value for name, value in m.env.items() if outer.get(name) is not value}
    m.env, m.sharing, m.defining, m.ended = outer, sharing, owner, False
    if node not in m.analysis.classes:
        m.analysis.classes[node] = cls
        for name, member in cls.members.items():
            if member.refs and isinstance(member.refs[0], Function):
                m.analysis.methods.setdefault(name, []).append(cls)
    m.bind(node.name, thing(cls))
    m.share()


def _load(m: Machine, dotted: str, level: int = 0) -> Value:
    importer = m.frame.module
    module = importer.project.find(importer, dotted, level)
    if module is None:
        return UNKNOWN if level else m.analysis.outside(dotted)
    if module.source:
        m.analysis.module_frame(module)
    return thing(module)


def _import(m: Machine, node: ast.Import) -> None:
    for alias in node.names:
        m.values[alias] = value = _load(m, alias.name)
        top = alias.name.partition(".")[0]
        m.bind_import(alias.asname or top, value if alias.asname or top == alias.name else _load(m, top))


def _import_from(m: Machine, node: ast.ImportFrom) -> None:
    package = m.values[node] = _load(m, node.module or "", node.level)
    for alias in node.names:
        if alias.name != "*":
            child = (
                package.refs[0].project.child(package.refs[0], alias.name)
                if package.refs == (m.frame.module,)
                else None
            )
            m.values[alias] = thing(child) if child else m.attribute(package, alias.name)
            m.bind_import(alias.asname or alias.name, m.values[alias])
        elif package.refs and (not isinstance(package.refs[0], Module) or package.refs[0].source):
            m.analysis.add_star(m.frame.module, package.refs[0])
            _forget_shadowed(m, package.refs[0])


def _forget_shadowed(m: Machine, star: object) -> None:
    """A star import overrides what earlier imports bound, where the project itself defines the name."""
    if isinstance(star, Module):
        defined = m.analysis.module_frame(star).shared
        for name in [
            name for name in m.frame.imported if name in defined and name in m.analysis.exports.get(star, (name,))
        ]:
            if defined[name].value.refs and not name.startswith("_"):
                m.bind_import(name, defined[name].value)


def _global(m: Machine, node: ast.Global) -> None:
    m.globals.update(node.names)
    m.analysis.declared_global.update(node.names)


def _match(m: Machine, node: ast.Match) -> None:
    m.evaluate(node.subject)
    end: Env | None = m.env
    for case in node.cases:
        with m.branch(False, {}):
            end = merge(end, m.env if m.run(case.body) else None)
    m.go_on(end)


HANDLERS: dict[str, Callable[[Machine, Any], object]] = {
    "Assign": _assign,
    "AnnAssign": _annotated,
    "AugAssign": _augmented,
    "Expr": lambda m, node: m.evaluate(node.value),
    "If": _if,
    "Return": _return,
    "Raise": _raise,
    "ClassDef": _class,
    "Import": _import,
    "ImportFrom": _import_from,
    "Global": _global,
    "Match": _match,
    **dict.fromkeys(("For", "AsyncFor", "While"), _loop),
    **dict.fromkeys(("Break", "Continue"), _leave_loop),
    **dict.fromkeys(("Try", "TryStar"), _try),
    **dict.fromkeys(("With", "AsyncWith"), _with),
    **dict.fromkeys(("FunctionDef", "AsyncFunctionDef"), _function),
}
