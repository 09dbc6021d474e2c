"""An autograd Function is no longer instantiated: its methods are static and it is called through `.apply`.

The constructor's arguments become further arguments of `forward`, each with a `None` gradient, and `self` becomes
`ctx`. A class with other methods, or with a constructor that takes `*args`, is reported.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.classes import FUNCTION
from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import (
    AddItems,
    AddParameters,
    Code,
    Decorate,
    Delete,
    Edit,
    Insert,
    Rename,
    Replace,
)
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, safe

rule = Rule(
    "instance-function",
    __doc__,
    example=("y = ReverseGradient(0.5)(x)", "y = ReverseGradient.apply(x, 0.5)"),
    errors=(
        r"Legacy autograd function with non-static forward method",
        r"should not be instantiated\. Methods on autograd",
    ),
)

MESSAGE = "an autograd Function must have static methods now"


def _methods(node: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    return {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}


def _is_old(cls: Class) -> bool:
    forward = _methods(cls.node).get("forward")
    return cls.inherits(FUNCTION) and forward is not None and not forward.decorator_list and bool(forward.args.args)


def _obstacle(cls: Class) -> str | None:
    methods = _methods(cls.node)
    if cls.bases != [FUNCTION] or "setup_context" in methods:
        return "it has other base classes"
    if others := [
        name for name, m in methods.items() if name not in ("__init__", "forward", "backward") and not m.decorator_list
    ]:
        return f"it has the method `{others[0]}`"
    init, forward = methods.get("__init__"), methods["forward"]
    if init and (
        init.args.vararg
        or init.args.kwarg
        or init.args.kwonlyargs
        or any(isinstance(n, ast.Return) for n in ast.walk(init))
    ):
        return "its constructor is not a plain one"
    if init and len(init.args.args) > 1:
        taken = {arg.arg for arg in forward.args.args[1:]} & {arg.arg for arg in init.args.args[1:]}
        if forward.args.vararg or forward.args.defaults or taken:
            return "the arguments of `forward` and of the constructor cannot be joined"
    return None


@rule.on(ast.ClassDef)
def make_static(node: ast.ClassDef, facts: Facts) -> Report | None:
    cls = facts.defined_class(node)
    if cls is None or not _is_old(cls):
        return None
    if obstacle := _obstacle(cls):
        return manual(
            node,
            f"{MESSAGE}, and {obstacle}",
            "make `forward` and `backward` static, keep state on `ctx`, and call `.apply`",
        )
    callers = [path for path in facts.words.files_that_call(node.name) if not facts.project.is_rewritten(path)]
    message = MESSAGE + (
        f"; this edit needs another file: migrate its callers in {', '.join(callers)} too" if callers else ""
    )
    return safe(node, message, *_static_methods(_methods(node), facts))


def _static_methods(methods: dict[str, ast.FunctionDef], facts: Facts) -> Iterator[Edit]:
    init, forward, backward = methods.get("__init__"), methods["forward"], methods.get("backward")
    settings = init.args.args[1:] if init else []
    for method in filter(None, (init, forward, backward)):
        own = method.args.args[0]
        if "ctx" not in syntax.names_in(method):
            yield Rename(own, "ctx")
            yield from (Replace(n, "ctx") for n in ast.walk(method) if isinstance(n, ast.Name) and n.id == own.arg)
        if method is not init and not method.decorator_list:
            yield Decorate(method, "staticmethod")
    if init:
        yield Delete(init)
        defaults = [None] * (len(settings) - len(init.args.defaults)) + list(init.args.defaults)
        added = ", ".join(
            arg.arg + (f"={ast.unparse(default)}" if default else "")
            for arg, default in zip(settings, defaults, strict=True)
        )
        if added:
            yield AddParameters(forward.args, added)
        first = forward.body[ast.get_docstring(forward) is not None and len(forward.body) > 1]
        for statement in init.body:
            if not isinstance(statement, ast.Pass) and not (
                isinstance(statement, ast.Expr)
                and (isinstance(statement.value, ast.Constant) or "__init__" in ast.unparse(statement))
            ):
                yield Insert(first, Code("$0", statement))
    nones = ", None" * len(settings)
    for result in (
        (n for n in ast.walk(backward) if isinstance(n, ast.Return) and facts.scope(n) is backward)
        if backward and nones
        else ()
    ):
        if isinstance(result.value, ast.Tuple):
            yield AddItems(result.value, nones.removeprefix(", "))
        elif result.value:
            several = facts[result.value].sort is Sort.SEQUENCE or len(forward.args.args) > 2
            yield Replace(result.value, f"(*$0{nones})" if several else f"$0{nones}", result.value)


@rule.on(ast.Call)
def call_apply(node: ast.Call, facts: Facts) -> Report | None:
    refs = facts[node.func].refs
    cls = refs[0] if len(refs) == 1 and isinstance(refs[0], Class) else None
    if (
        cls is None
        or not cls.inherits(FUNCTION)
        or "forward" not in _methods(cls.node)
        or (_is_old(cls) and _obstacle(cls))
    ):
        return None
    if not _is_old(cls) and (syntax.method_name(flow.called_method(node, facts)) or "__init__" in cls.members):
        return None
    settings = _in_order(node, cls)
    outer = facts.parents[node]
    kept = [facts.parents[use] for use in flow.aliases(node, facts)]
    if settings is None or any(isinstance(parent, ast.Attribute) for parent in kept):
        return manual(node, "an autograd Function is no longer instantiated", "call `.apply(inputs..., settings...)`")
    holes = [node.func, *settings]
    extra = "".join(f", ${at}" for at in range(1, len(holes)))
    if isinstance(outer, ast.Call) and outer.func is node and not syntax.has_stars(outer) and not outer.keywords:
        inputs = ", ".join(f"${at}" for at in range(len(holes), len(holes) + len(outer.args)))
        edit = Replace(outer, f"$0.apply({inputs}{extra})", *holes, *outer.args)
    elif not settings:
        edit = Replace(node, "$0.apply", node.func)
    elif all(_keeps_its_value(setting, facts) for setting in settings):
        edit = Replace(node, f"lambda *inputs: $0.apply(*inputs{extra})", *holes)
    else:
        edit = Replace(
            node,
            f"lambda *inputs, settings=({extra[2:]}{',' * (len(settings) == 1)}): $0.apply(*inputs, *settings)",
            *holes,
        )
    return safe(node, "an autograd Function is called through `.apply` now", edit)


def _keeps_its_value(setting: ast.expr, facts: Facts) -> bool:
    """A literal, or a parameter that is never assigned to."""
    if isinstance(setting, ast.Name):
        return all(isinstance(mention.ctx, ast.Load) for mention in facts.mentions[setting.id])
    return isinstance(setting, ast.Constant)


def _in_order(call: ast.Call, cls: Class) -> list[ast.expr] | None:
    """The constructor's arguments by position. If the class is migrated already, they are the last of `forward`'s."""
    if syntax.has_stars(call):
        return None
    methods = _methods(cls.node)
    spec = methods.get("__init__", methods["forward"]).args
    names = [arg.arg for arg in spec.args]
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    if not given:
        return call.args
    if not set(given) <= set(names):
        return None
    defaults = dict(zip(reversed(names), reversed(spec.defaults), strict=False))
    start = len(call.args) + 1 if "__init__" in methods else min(map(names.index, given))  # type: ignore[arg-type]
    rest = [given.get(name) or defaults.get(name) for name in names[start : max(map(names.index, given)) + 1]]  # type: ignore[arg-type]
    return (
        None
        if any(value is None or value in defaults.values() for value in rest)
        else [*call.args, *filter(None, rest)]
    )
