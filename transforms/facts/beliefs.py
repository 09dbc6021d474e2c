"""What is believed of each expression of a module, over all the calls of the function that it stands in."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.merging import join_all
from torch_migrate.transforms.domain.objects import Class, Frame, Instance, Made
from torch_migrate.transforms.domain.values import UNKNOWN, Cell, Value, known
from torch_migrate.transforms.facts.tree import SCOPES, Tree
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.project.modules import Module


class Beliefs(Tree):
    def __init__(self, analysis: Analysis, module: Module) -> None:
        super().__init__(module.parsed.tree)
        self._analysis = analysis
        self._values: dict[ast.AST, Value] = {}
        self._variants: dict[ast.AST, list[Value]] = {}  # Of the expressions that ran in several calls or cases.
        frames = [frame for node in filter(analysis.frames.__contains__, self.nodes) for frame in analysis.frames[node]]
        for frame in frames:
            for values in (frame.values, *frame.later_cases.values()):
                for node in values.keys() & self._values.keys():
                    self._variants.setdefault(node, [self._values[node]]).append(values[node])
                self._values.update(values)
        self._values.update((node, join_all(variants)) for node, variants in self._variants.items())
        for frame in frames:  # A branch that every call rules out is migrated all the same.
            for node, value in frame.unreached.items():
                self._values.setdefault(node, value)
        self._names = {
            node: refs[0]
            for node, value in self._values.items()
            if len(refs := value.refs) == 1 and isinstance(refs[0], str) and value.is_object
        }

    def __getitem__(self, node: ast.AST) -> Value:
        """What holds of it in every call."""
        return self._values.get(node, UNKNOWN)

    def variants(self, node: ast.AST) -> list[Value]:
        """Its value in each call of the enclosing function."""
        return self._variants.get(node) or [self[node]]

    def element(self, node: ast.AST) -> Value:
        """What a list or tuple holds."""
        value = self[node]
        held = list(value.items or ())
        if value.element:
            held.append(value.element)
        if value.is_sequence:
            held += [self._analysis.contents[cell].by_key[None].value for cell in value.cells]
        return known(join_all(held))

    def held(self, node: ast.AST) -> Iterator[Value]:
        """All that a list, tuple or dict holds, at any depth."""
        waiting = [self[node]]
        seen: set[Cell] = set()
        while waiting:
            value = waiting.pop()
            parts = [*(value.items or ()), *filter(None, [value.element])]
            for cell in set(value.cells) - seen:
                seen.add(cell)
                contents = self._analysis.contents[cell]
                parts += (slot.value for slot in (*contents.by_key.values(), contents.other_keys))
            yield from parts
            waiting += parts

    def name(self, node: ast.AST) -> str:
        """The dotted name of the one thing outside the project that it refers to, or ''."""
        return self._names.get(node, "")

    def callee(self, node: ast.AST | None) -> str:
        """The dotted name of the outside function or class that it calls, or ''."""
        return self._names.get(node.func, "") if isinstance(node, ast.Call) else ""

    def made(self, node: ast.AST) -> list[Made]:
        """The objects of outside classes (layers, optimizers, loaders) that it may be."""
        refs = self[node].refs
        return [ref for ref in refs if isinstance(ref, Made)] if refs else []

    def classes(self, node: ast.AST) -> list[Class]:
        """The classes of the project that it may be an instance of."""
        return [ref.cls for ref in self[node].refs if isinstance(ref, Instance)]

    def has_own(self, node: ast.AST, member: str) -> bool:
        """It may be of a class of the project that defines this method."""
        return any(cls.member(member) for cls in self.classes(node))

    def is_a(self, node: ast.AST, *prefixes: str) -> bool:
        """It is an instance of an outside class whose name starts so, or of a subclass of one."""
        value = self[node]
        if not value.refs or not value.is_object or isinstance(value.refs[0], str):
            return False
        return all(_is_instance(ref, prefixes) for ref in value.refs)

    def inputs(self, node: ast.AST) -> list[Value]:
        """What the layer that is made here is seen to be applied to. It is kept only for some kinds of layer."""
        layers = [ref for value in self.variants(node) for ref in value.refs if isinstance(ref, Made)]
        return [
            given
            for layer in layers
            for frame, run, given in layer.inputs
            if run == frame.runs and frame in self._frames(frame.node)  # Earlier runs knew less.
        ]

    def default(self, parameter: ast.Name) -> Value | None:
        """Its default, if it is a parameter of the enclosing function and has one."""
        scope = self.scope(parameter)
        if isinstance(scope, ast.Module) or scope not in self._analysis.functions:
            return None
        return self._analysis.functions[scope].defaults.get(parameter.id)

    def defined_class(self, node: ast.ClassDef) -> Class | None:
        """None if the analysis never got to the definition."""
        return self._analysis.classes.get(node)

    def enclosing_class(self, node: ast.AST) -> Class | None:
        for outer in self.ancestors(node):
            if isinstance(outer, ast.ClassDef):
                return self.defined_class(outer)
        return None

    def is_imported(self, node: ast.Name) -> bool:
        """An import binds it, and not an assignment or a parameter."""
        return not self._is_parameter(node.id, node) and not self._assignments(node.id)

    def has_device(self, node: ast.AST) -> bool:
        """The module's variable `device` is a `torch.device`, set before this place and not hidden here."""
        targets = self._assignments("device")
        if len(targets) != 1 or self._is_parameter("device", node):
            return False
        target = targets[0]
        is_top_level = self.parents.get(self.parents[target]) is self.tree
        is_earlier = isinstance(node, ast.expr | ast.stmt) and target.lineno < node.lineno
        return is_top_level and is_earlier and self.is_a(target, "torch.device")

    def _assignments(self, name: str) -> list[ast.Name]:
        return [mention for mention in self.mentions.get(name, ()) if isinstance(mention.ctx, ast.Store)]

    def _is_parameter(self, name: str, at: ast.AST) -> bool:
        functions = (outer for outer in self.ancestors(at) if isinstance(outer, SCOPES))
        return any(name in frame.arguments for function in functions for frame in self._frames(function))

    def _frames(self, scope: ast.AST) -> list[Frame]:
        return self._analysis.frames.get(scope, [])


def _is_instance(ref: object, prefixes: tuple[str, ...]) -> bool:
    if isinstance(ref, Made):
        return ref.name.startswith(prefixes)
    return isinstance(ref, Instance) and any(map(ref.cls.inherits, prefixes))
