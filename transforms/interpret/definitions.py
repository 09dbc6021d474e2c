"""What `def`, `lambda` and `class` make."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.objects import Binding, Bound, Call, Class, Function, FunctionNode, Instance
from torch_migrate.transforms.domain.values import Value, thing
from torch_migrate.transforms.interpret.attributes import SETTER
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import registry
from torch_migrate.transforms.nodes import children

_BINDINGS = {"staticmethod": Binding.STATIC, "classmethod": Binding.CLASS, "property": Binding.PROPERTY}


def define(machine: Machine, node: FunctionNode) -> Function:
    function = machine.frame.functions.get(node)
    if function is None:
        function = machine.frame.functions[node] = Function(node, scope=machine.frame, owner=machine.defining)
        machine.program.functions.setdefault(node, function)
    parameters = node.args
    function.positional = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
    for name, default in zip(reversed(function.positional), reversed(parameters.defaults), strict=False):
        function.defaults[name] = machine.evaluate(default)
    for parameter, keyword_default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True):
        if keyword_default:
            function.defaults[parameter.arg] = machine.evaluate(keyword_default)
    machine.start_sharing()
    return function


def function_statement(machine: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    value = thing(define(machine, node))
    resolve_annotation(machine, node.returns)
    for parameter in children(node.args):
        if type(parameter) is ast.arg and parameter.annotation:
            resolve_annotation(machine, parameter.annotation)
    for decorator in reversed(node.decorator_list):
        value = _decorated(machine, machine.evaluate(decorator), value)
        if isinstance(decorator, ast.Name) and decorator.id in _BINDINGS:
            for function in value.refs:
                if isinstance(function, Function):
                    function.binding = _BINDINGS[decorator.id]
        elif isinstance(decorator, ast.Attribute) and decorator.attr == "setter":
            machine.bind(node.name + SETTER, value)  # The name stays with the property's getter.
            return
    machine.bind(node.name, value)


def _decorated(machine: Machine, decorator: Value, defined: Value) -> Value:
    """One from outside the project is taken to leave the definition as it is. So is one that gives no function."""
    if not decorator.refs or not all(isinstance(ref, Function | Bound | Class | Instance) for ref in decorator.refs):
        return defined
    result = machine.call(decorator, Call.of(defined))
    is_function = result.is_object and all(isinstance(ref, Function) for ref in result.refs)
    return result if is_function and result.is_proved else defined


def resolve_annotation(machine: Machine, node: ast.AST | None) -> None:
    """Only its names are evaluated, so that the rules see those that are gone."""
    if isinstance(node, (ast.Name, ast.Attribute)):
        machine.evaluate(node)
    elif isinstance(node, (ast.Subscript, ast.Tuple, ast.List, ast.BinOp)):
        for part in children(node):
            resolve_annotation(machine, part)


def class_statement(machine: Machine, node: ast.ClassDef) -> None:
    program = machine.program
    cls = program.classes.get(node) or Class(node, machine.module)
    bases = [machine.evaluate(base) for base in node.bases]
    cls.derive_from([ref for base in bases for ref in base.refs if ref is not cls])
    cls.members = _run_body(machine, cls)
    decorators = [machine.evaluate(decorator) for decorator in reversed(node.decorator_list)]
    cls.fields = registry.records.fields_of(cls, is_decorated=bool(decorators))
    if node not in program.classes:
        program.classes[node] = cls
        for name, member in cls.members.items():
            if member.refs and isinstance(member.refs[0], Function):
                program.methods.setdefault(name, []).append(cls)
    for decorator in decorators:  # It may put the class into a registry.
        _decorated(machine, decorator, thing(cls))
    machine.bind(node.name, thing(cls))
    machine.start_sharing()


def _run_body(machine: Machine, cls: Class) -> dict[str, Value]:
    """The names that it binds."""
    outer, was_sharing, outer_class = machine.env, machine.sharing, machine.defining
    machine.env, machine.sharing, machine.defining = dict(outer), False, cls
    machine.run(cls.node.body)
    members = {name: value for name, value in machine.env.items() if outer.get(name) is not value}
    machine.env, machine.sharing, machine.defining = outer, was_sharing, outer_class
    return members
