"""What a run showed of a module's expressions."""

from __future__ import annotations

import ast
from functools import cached_property

from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.observed import DIFFERENCE_RULE as DIFFERENCE_RULE  # Rules take these from here.
from torch_migrate.transforms.observed import Fault as Fault
from torch_migrate.transforms.observed import Form as Form
from torch_migrate.transforms.observed import Observations, Span, span_of
from torch_migrate.transforms.observed import Operand as Operand
from torch_migrate.transforms.observed import Seen as Seen


class Run:
    """Without `--run`, it has nothing to tell."""

    def __init__(self, tree: Tree, observations: Observations) -> None:
        self._tree = tree
        self._observations = observations

    @cached_property
    def _nodes(self) -> dict[Span, ast.expr | ast.stmt]:
        """An expression comes after the statement that it makes up, and so stands for both."""
        return {span_of(node): node for node in self._tree.nodes if isinstance(node, ast.expr | ast.stmt)}

    def faults(self) -> list[tuple[ast.expr | ast.stmt, Fault]]:
        return [(self._nodes[span], fault) for span, fault in self._observations.faults.items()]

    def node_of(self, operand: Operand) -> ast.expr | ast.stmt:
        return self._nodes[operand.span]

    def seen(self) -> list[ast.expr | ast.stmt]:
        return [self._nodes[span] for span in self._observations.forms]

    def forms(self, node: ast.AST) -> tuple[Form, ...]:
        """All that it was seen as in the old code."""
        return self._observations.forms.get(span_of(node), ()) if isinstance(node, ast.expr) else ()
