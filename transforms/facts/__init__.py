"""All that a rule may ask.

`Facts` answers for one module. The modules `syntax`, `flow`, `uses`, `guards`, `operations`, `tensors`, `variables`,
`elements`, `losses`, `lookups`, `checkpoints`, `identity`, `type_tests`, `told_apart` and `doctests` hold the questions
that are worked out from those answers.
"""

from __future__ import annotations

import ast
from functools import cached_property

from torch_migrate.transforms.domain import sightings
from torch_migrate.transforms.domain.objects import Class
from torch_migrate.transforms.domain.values import Sort, Value
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.beliefs import Beliefs
from torch_migrate.transforms.facts.effects import Effects
from torch_migrate.transforms.facts.imports import Imports
from torch_migrate.transforms.facts.patches import Patches
from torch_migrate.transforms.facts.project import ProjectFacts
from torch_migrate.transforms.facts.run import Run
from torch_migrate.transforms.facts.words import Words
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.observed import Observations
from torch_migrate.transforms.project.modules import Module


class Facts(Beliefs):
    """One module's syntax tree and the value of each expression in it, with what is known of the code around it."""

    def __init__(self, analysis: Analysis, module: Module, observations: Observations | None = None) -> None:
        super().__init__(analysis, module)
        self.path = module.path
        self.era = module.era
        self.options = module.project.options
        self.has_legacy_idiom = _has_legacy_idiom(module)
        self.floors_division = module.floors_division  # It is Python 2, where `/` on integers floored.
        self.effects = Effects(analysis, module, self)
        self.imports = Imports(analysis, module, self)
        self.patches = Patches(module)
        self.project = ProjectFacts(analysis, module)
        self.run = Run(self, observations or Observations())
        self.words = Words(module)

    @cached_property
    def mentions_torch(self) -> bool:
        """So an unknown value may well be a tensor."""
        return self.imports.may_bring_torch()

    def inherited_constructor(self, call: ast.Call) -> str:
        """The outside class whose `__init__` gets its arguments, if it calls a subclass that has none; or ''."""
        if syntax.last_name(call.func) not in self.project.heirs:
            return ""
        match self[call.func].refs:
            case [Class() as cls] if cls.outside_bases and not cls.member("__init__") and not cls.member("__new__"):
                return cls.outside_bases[0]
        return ""

    def variants(self, node: ast.AST) -> list[Value]:
        """Where a run saw several sorts of value, each of those is one too."""
        variants, forms = super().variants(node), self.run.forms(node)
        if not forms or self[node].sort is not Sort.MIXED:
            return variants
        seen = (sightings.value_of([form], self.era.release) for form in forms)
        return variants + [value for value in seen if not value.is_unknown]


def _has_legacy_idiom(module: Module) -> bool:
    return module.may_be_old and bool(module.idioms.any_old or (module.era.legacy and module.idioms.faint))
