"""An autograd Function is no longer instantiated: its methods are static and it is called through `.apply`.

The constructor's arguments become further arguments of `forward`, each with a `None` gradient, and `self` becomes
`ctx`. A class that cannot be rewritten so keeps its methods and its callers, and gets a small base class in the place
of `Function`: one with subclasses, other methods or a constructor that takes `*args`, or one that is handed on.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

from torch_migrate.transforms.domain.classes import FUNCTION
from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.autograd._instance_base import INSTANCE_BASE
from torch_migrate.transforms.ruleset import templates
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
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual, safe

rule = Rule(
    "instance-function",
    __doc__,
    example=Example(
        "y = ReverseGradient(0.5)(x)",
        "y = ReverseGradient.apply(x, 0.5)",
        setup="""
        import torch

        class ReverseGradient(torch.autograd.Function):
            def __init__(self, scale):
                self.scale = scale

            def forward(self, x):
                return x.clone()

            def backward(self, grad):
                return -self.scale * grad
        """,
    ),
    errors=(
        r"Legacy autograd function with non-static forward method",
        r"should not be instantiated\. Methods on autograd",
    ),
)

MESSAGE = "an autograd Function must have static methods now"
_STANDARD_METHODS = ("__init__", "forward", "backward")


def _methods(node: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    return {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}


def _is_old(cls: Class) -> bool:
    forward = _methods(cls.node).get("forward")
    if forward is None or not cls.inherits(FUNCTION):
        return False
    return not forward.decorator_list and bool(forward.args.args)


def _parameters(method: ast.FunctionDef) -> list[ast.arg]:
    """Those after `self`."""
    return method.args.args[1:]


def _can_be_static(cls: Class, facts: Facts) -> bool:
    """And all its calls can be found."""
    methods = _methods(cls.node)
    if cls.bases != [FUNCTION] or "setup_context" in methods or len(facts.project.subclasses(cls)) > 1:
        return False
    if any(name not in _STANDARD_METHODS and not method.decorator_list for name, method in methods.items()):
        return False
    if _is_handed_on(cls) or not facts.project.sees_callers():
        return False
    init, forward = methods.get("__init__"), methods["forward"]
    if init is None:
        return True
    if init.args.vararg or init.args.kwarg or init.args.kwonlyargs or syntax.contains(init, ast.Return):
        return False
    settings = {parameter.arg for parameter in _parameters(init)}
    names_clash = any(parameter.arg in settings for parameter in _parameters(forward))
    return not settings or not (forward.args.vararg or forward.args.defaults or names_clash)


def _is_handed_on(cls: Class) -> bool:
    """Its own file returns it or assigns it, so it is called under other names."""
    for node in syntax.find(ast.stmt, cls.module.parsed.tree):
        if isinstance(node, ast.Return | ast.Assign) and node.value:
            given = node.value.values if isinstance(node.value, ast.Dict) else syntax.parts(node.value)
            if cls.node.name in map(syntax.variable_name, given):
                return True
    return False


# The class


@rule.on(ast.ClassDef)
def make_static(node: ast.ClassDef, facts: Facts) -> Report | None:
    cls = facts.defined_class(node)
    if cls is None or FUNCTION not in cls.bases:
        return None
    if not any(map(_is_old, facts.project.subclasses(cls))):
        return None
    if not _is_old(cls) or not _can_be_static(cls, facts):
        return _keep_instances(cls, facts)
    message = MESSAGE
    callers = [path for path in facts.words.files_that_call(node.name) if not facts.project.is_rewritten(path)]
    if callers:
        message += f"; this edit needs another file: migrate its callers in {', '.join(callers)} too"
    return replace(safe(node, message, *_static_methods(_methods(node), facts)), needs_other_files=bool(callers))


def _keep_instances(cls: Class, facts: Facts) -> Report:
    family = facts.project.subclasses(cls)
    if any("forward" in _methods(member.node) and not _is_old(member) for member in family):
        help = "make `forward` and `backward` static, keep state on `ctx`, and call `.apply`"
        return manual(cls.node, f"{MESSAGE}, and only some of the classes that derive from this one have", help)
    mentions = syntax.find(ast.expr, cls.node)
    return safe(
        cls.node, MESSAGE, *(Replace(base, "$0", INSTANCE_BASE) for base in mentions if facts.name(base) == FUNCTION)
    )


def _static_methods(methods: dict[str, ast.FunctionDef], facts: Facts) -> Iterator[Edit]:
    init, forward, backward = methods.get("__init__"), methods["forward"], methods.get("backward")
    for method in filter(None, (init, forward, backward)):
        yield from _self_to_ctx(method)
        if method is not init and not method.decorator_list:
            yield Decorate(method, "staticmethod")
    if init is None:
        return
    yield from _join(init, forward)
    if backward and _parameters(init):
        yield from _no_gradients(len(_parameters(init)), forward, backward, facts)


def _self_to_ctx(method: ast.FunctionDef) -> Iterator[Edit]:
    own = method.args.args[0]
    if "ctx" in syntax.names_in(method):
        return
    yield Rename(own, "ctx")
    for name in syntax.find(ast.Name, method):
        if name.id == own.arg:
            yield Replace(name, "ctx")


def _join(init: ast.FunctionDef, forward: ast.FunctionDef) -> Iterator[Edit]:
    """Move the constructor's parameters to the end of `forward`'s, and its statements to the start."""
    yield Delete(init)
    if _parameters(init):
        yield AddParameters(forward.args, _written_parameters(init))
    first = forward.body[0]
    if ast.get_docstring(forward) is not None and len(forward.body) > 1:
        first = forward.body[1]
    for statement in init.body:
        if not _is_boilerplate(statement):
            yield Insert(first, Code("$0", statement))


def _written_parameters(init: ast.FunctionDef) -> str:
    """`scale, shift=0`"""
    names = [parameter.arg for parameter in _parameters(init)]
    defaults = dict(zip(reversed(names), reversed(init.args.defaults), strict=False))
    return ", ".join(f"{name}={ast.unparse(defaults[name])}" if name in defaults else name for name in names)


def _is_boilerplate(statement: ast.stmt) -> bool:
    """`pass`, a docstring, or the call of the base's constructor."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant) or syntax.method_name(statement.value) == "__init__"
    return isinstance(statement, ast.Pass)


def _no_gradients(count: int, forward: ast.FunctionDef, backward: ast.FunctionDef, facts: Facts) -> Iterator[Edit]:
    """Return a `None` for each argument that `forward` has gained."""
    nones = ", ".join(["None"] * count)
    for statement in syntax.find(ast.Return, backward):
        result = statement.value
        if result is None or facts.scope(statement) is not backward:
            continue
        if isinstance(result, ast.Tuple):
            yield AddItems(result, nones)
        elif facts[result].sort is Sort.SEQUENCE or len(_parameters(forward)) > 1:
            yield Replace(result, f"(*$0, {nones})", result)
        else:
            yield Replace(result, f"$0, {nones}", result)


# Its calls


@rule.on(ast.Call)
def call_apply(node: ast.Call, facts: Facts) -> Report | None:
    refs = facts[node.func].refs
    if len(refs) != 1 or not isinstance(refs[0], Class):
        return None
    cls = refs[0]
    if not _needs_apply(node, cls, facts):
        return None
    settings = _by_position(node, cls)
    is_kept_for_its_attributes = any(isinstance(user, ast.Attribute) for user in flow.consumers(node, facts))
    if settings is None or is_kept_for_its_attributes:
        return manual(node, "an autograd Function is no longer instantiated", "call `.apply(inputs..., settings...)`")
    return safe(node, "an autograd Function is called through `.apply` now", _through_apply(node, settings, facts))


def _needs_apply(call: ast.Call, cls: Class, facts: Facts) -> bool:
    """It makes an instance of a Function that is static, or is about to be."""
    if not cls.inherits(FUNCTION) or "forward" not in _methods(cls.node):
        return False
    if _is_old(cls):
        return _can_be_static(cls, facts)
    return not flow.next_method(call, facts) and "__init__" not in cls.members


def _through_apply(node: ast.Call, settings: list[ast.expr], facts: Facts) -> Edit:
    """In these templates, `$0` is the class and the settings come next."""
    count = len(settings)
    then_settings = "".join(f", ${number}" for number in range(1, 1 + count))
    outer = flow.call_of(node, facts)
    if outer and syntax.is_by_position(outer):
        inputs = templates.holes(len(outer.args), first=1 + count)
        return Replace(outer, f"$0.apply({inputs}{then_settings})", node.func, *settings, *outer.args)
    if not settings:
        return Replace(node, "$0.apply", node.func)
    if all(_keeps_its_value(setting, facts) for setting in settings):
        return Replace(node, f"lambda *inputs: $0.apply(*inputs{then_settings})", node.func, *settings)
    # A default is evaluated once, here, as the constructor's arguments were.
    template = f"lambda *inputs, settings={templates.tuple_of(count, first=1)}: $0.apply(*inputs, *settings)"
    return Replace(node, template, node.func, *settings)


def _keeps_its_value(setting: ast.expr, facts: Facts) -> bool:
    """A literal, or a parameter that is never assigned to."""
    if isinstance(setting, ast.Name):
        return all(map(syntax.is_read, facts.mentions[setting.id]))
    return isinstance(setting, ast.Constant)


def _by_position(call: ast.Call, cls: Class) -> list[ast.expr] | None:
    """The constructor's arguments in order, as `apply` takes no keywords. None if they leave a gap."""
    if syntax.has_stars(call):
        return None
    given = templates.keywords_of(call)
    if not given:
        return call.args
    methods = _methods(cls.node)
    # If the class is migrated already, the constructor's parameters are the last of `forward`'s.
    names = [parameter.arg for parameter in methods.get("__init__", methods["forward"]).args.args]
    if not given.keys() <= set(names):
        return None
    positions = [names.index(name) for name in given]
    first = 1 + len(call.args) if "__init__" in methods else min(positions)
    wanted = names[first : max(positions) + 1]
    if not all(name in given for name in wanted):
        return None
    return [*call.args, *(given[name] for name in wanted)]
