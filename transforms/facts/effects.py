"""What running a module's statements does to autograd, and which of them are run at all."""

from __future__ import annotations

import ast
from functools import cached_property

from torch_migrate.transforms.domain.objects import BUILDS, TRAINS, Frame
from torch_migrate.transforms.domain.values import Volatility
from torch_migrate.transforms.facts.beliefs import Beliefs
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.models.torch import hooks
from torch_migrate.transforms.project.modules import Module


class Effects:
    """A `scope` is the node of a function or of the module. A statement has the effects of the functions it calls."""

    def __init__(self, analysis: Analysis, module: Module, beliefs: Beliefs) -> None:
        self._analysis = analysis
        self._module = module
        self._beliefs = beliefs

    def training(self, scope: ast.AST) -> set[ast.stmt]:
        """The statements that run a backward pass, or keep a graph for one."""
        return self._with_effect(scope, TRAINS)

    def building(self, scope: ast.AST) -> set[ast.stmt]:
        """The statements that may record a graph that is not volatile."""
        return self._with_effect(scope, BUILDS)

    def with_blocks(self, statements: set[ast.stmt]) -> set[ast.stmt]:
        """These, and the compound statements that they stand in."""
        around = (outer for inner in statements for outer in self._beliefs.ancestors(inner))
        return statements | {outer for outer in around if isinstance(outer, ast.stmt)}

    def runs_backward(self, scope: ast.AST) -> bool:
        return any(frame.trains and frame.effects for frame in self._frames(scope))

    def volatile_statements(self, scope: ast.AST) -> dict[ast.stmt, list[Volatility | None]]:
        """The statements in which volatile data meets parameters.

        Each has its condition in every call in which it has to do with autograd: None where the data was not volatile.
        """
        frames = self._frames(scope)
        found: dict[ast.stmt, list[Volatility | None]] = {}
        for statement in (statement for frame in frames for statement in frame.consumers):
            involved = [frame for frame in frames if statement in frame.consumers or statement in frame.effects]
            found[statement] = [frame.consumers.get(statement) for frame in involved]
        return found

    def files_that_consume(self, source: ast.AST) -> set[str]:
        """The files in which the volatile data that is made here meets parameters outside `no_grad`."""
        return self._analysis.volatile_consumers.get(source, set())

    def is_graphless(self, node: ast.AST) -> bool:
        """It stands under `with torch.no_grad()` or the like."""
        blocks = (outer for outer in self._beliefs.ancestors(node) if isinstance(outer, ast.With | ast.AsyncWith))
        managers = (item.context_expr for block in blocks for item in block.items)
        calls = (manager for manager in managers if isinstance(manager, ast.Call))
        return any(hooks.disables_grad(self._beliefs[call.func]) for call in calls)

    def calls_on_import(self) -> list[ast.Call]:
        """The calls that the module's own top level makes."""
        return [node for node in self._analysis.module_frame(self._module).values if isinstance(node, ast.Call)]

    def is_reached(self, node: ast.expr) -> bool:
        """The top level of some file of the project gets to this expression, directly or through calls."""
        return any(node in frame.values for frame in self._reached_frames)

    @cached_property
    def _reached_frames(self) -> list[Frame]:
        waiting = [self._analysis.module_frame(module) for module in self._analysis.modules]
        reached = set(waiting)
        while waiting:
            new = waiting.pop().callees.keys() - reached
            reached |= new
            waiting += new
        return [frame for frame in reached if frame.module is self._module]

    def _with_effect(self, scope: ast.AST, wanted: int) -> set[ast.stmt]:
        frames = self._frames(scope)
        return {statement for frame in frames for statement, effect in frame.effects.items() if effect & wanted}

    def _frames(self, scope: ast.AST) -> list[Frame]:
        return self._analysis.frames.get(scope, [])
