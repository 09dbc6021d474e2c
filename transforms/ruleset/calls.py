"""The ways in which a function of torch is given its arguments, so that each rule need handle just one."""

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.facts import syntax, uses
from torch_migrate.transforms.facts.facts import Facts
from torch_migrate.transforms.ruleset.rule import Report, Rule

F = "torch.nn.functional."
_COMPARE_TYPES = ("builtins.isinstance", "builtins.issubclass")


class Given(NamedTuple):
    """A call of `name`, a `partial` of it, or a subclass's call of its `__init__`."""

    name: str
    node: ast.Call
    args: Sequence[ast.expr]
    is_partial: bool = False

    def get(self, index: int | None, *keywords: str) -> ast.expr | None:
        skipped = len(self.node.args) - len(self.args)
        return syntax.argument(self.node, None if index is None else index + skipped, *keywords)

    @property
    def has_stars(self) -> bool:
        return syntax.has_stars(self.node)

    @property
    def short(self) -> str:
        return self.name.rpartition(".")[2]


Check = Callable[[Given, Facts], Report | Iterable[Report] | None]


def on_arguments(rule: Rule, *names: str) -> Callable[[Check], Check]:
    """For each place where one of these is given arguments."""

    def register(check: Check) -> Check:
        @rule.on_call(*names, "functools.partial")
        @rule.on_method("__init__")
        def found(node: ast.Call, facts: Facts) -> Report | Iterable[Report] | None:
            given = _given(node, facts)
            return check(given, facts) if given.name in names else None

        return check

    return register


def _given(node: ast.Call, facts: Facts) -> Given:
    name = facts.callee(node)
    if name == "functools.partial" and node.args:
        return Given(facts.name(node.args[0]), node, node.args[1:], is_partial=True)
    if syntax.method_name(node) != "__init__":
        return Given(name, node, node.args)
    owner, cls = syntax.receiver(node), facts.enclosing_class(node)
    if facts.callee(owner) != "builtins.super":
        return Given(facts.name(owner), node, node.args[1:])
    inherited = cls and not any(isinstance(base, Class) and base.member("__init__") for base in cls.bases)
    return Given(next(iter(cls.outside_bases), "") if cls and inherited else "", node, node.args)


def escapes(node: ast.AST, facts: Facts) -> bool:
    """This mention of a function passes it on as a value, and no call of that value is seen in the file."""
    parent = facts.parents[node]
    if isinstance(node, ast.alias) or isinstance(parent, ast.Attribute | ast.Compare | ast.ClassDef):
        return False
    outer = facts.parents[parent] if isinstance(parent, ast.Tuple) else parent
    if uses.is_callee(node, facts) or facts.callee(outer) in (*_COMPARE_TYPES, "functools.partial"):
        return False
    name = facts.name(node)
    callees = (call.func for call in facts.nodes if isinstance(call, ast.Call) and facts.callee(call) == name)
    return is_written_out(node, facts) and all(is_written_out(callee, facts) for callee in callees)


def is_written_out(node: ast.AST, facts: Facts) -> bool:
    """It names the outside thing itself, and is not a variable that holds it."""
    if isinstance(node, ast.Attribute):
        return bool(facts.name(node.value))
    return isinstance(node, ast.Name) and facts.is_imported(node)


def operands(node: ast.Call, facts: Facts) -> list[ast.expr]:
    """The positional arguments of `torch.f(x, ...)` or of `x.f(...)`, x included."""
    return list(node.args) if facts.callee(node) else [syntax.receiver(node), *node.args]


def is_tensor_method(node: ast.Call, facts: Facts, distinctive: bool = False) -> bool:
    """`distinctive` says that no other library has a method of this name, so an unknown receiver will do."""
    if facts.callee(node) or not syntax.method_name(node):
        return False
    owner = facts[syntax.receiver(node)]
    if owner.is_tensor or (owner.is_unknown and owner.variable is not None):
        return True
    return distinctive and owner.is_unknown and syntax.method_name(node) not in facts.analysis.methods


def is_guarded(node: ast.AST, facts: Facts) -> bool:
    """The code already allows for its absence, with a `try` or a test of the version."""
    for outer in facts.ancestors(node):
        if isinstance(outer, ast.Try):
            caught = " ".join(ast.unparse(handler.type) for handler in outer.handlers if handler.type)
            if any(error in caught for error in ("ImportError", "ModuleNotFoundError", "AttributeError")):
                return True
        elif isinstance(outer, ast.If | ast.IfExp):
            test = ast.unparse(outer.test).lower()
            if "torch" in test and ("hasattr" in test or "version" in test):
                return True
    return False
