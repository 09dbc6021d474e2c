"""What an analysis takes from a run: the values that it saw, and where those must not spread.

A value that was seen flows on into code that did not run, which is how a short run helps with a whole program. Two ways
lead astray, and there the analysis without the run holds. A helper's result was seen for some callers, which says
nothing of a call that was never made. And a call of an unknown object may reach any method of that name, also one that
the run has shown it not to reach.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from torch_migrate.transforms.domain import sightings
from torch_migrate.transforms.domain.objects import Bound, Function
from torch_migrate.transforms.domain.sightings import Sightings
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import syntax
from torch_migrate.transforms.facts.beliefs import Beliefs
from torch_migrate.transforms.interpret.solver import Analysis
from torch_migrate.transforms.observed import Form, Observations, span_of

Forms = Mapping[ast.expr, tuple[Form, ...]]


def sightings_in(observed: Mapping[str, Observations], unaided: Analysis) -> Sightings:
    found = Sightings()
    for module in (member for member in unaided.modules if member not in unaided.failures):
        beliefs, by_span = Beliefs(unaided, module), observed.get(module.path, Observations()).forms
        expressions = (node for node in beliefs.nodes if isinstance(node, ast.expr))
        forms = {node: by_span[span_of(node)] for node in expressions if span_of(node) in by_span}
        for node, seen in forms.items():
            if not (value := sightings.value_of(seen, module.era.release)).is_nothing:
                found.seen[node] = value
        found.unconflicted.update(node for node in forms if beliefs[node].sort is not Sort.MIXED)
        for node in (*_calls_never_made(beliefs, forms), *_arguments_never_passed(beliefs, forms)):
            found.unaided[node] = beliefs.variants(node)
    return found


def _calls_never_made(beliefs: Beliefs, forms: Forms) -> Iterator[ast.expr]:
    """Of the project's own functions."""
    unseen = (node for node in beliefs.nodes if isinstance(node, ast.Call) and node not in forms)
    return (call for call in unseen if any(isinstance(ref, Function | Bound) for ref in beliefs[call.func].refs))


def _arguments_never_passed(beliefs: Beliefs, forms: Forms) -> Iterator[ast.expr]:
    """Each use of a parameter in a method that never ran."""
    classes = (node for node in beliefs.nodes if isinstance(node, ast.ClassDef))
    for method in (node for cls in classes for node in cls.body if isinstance(node, ast.FunctionDef)):
        if not any(node in forms for node in syntax.find(ast.expr, *method.body)):
            parameters = {parameter.arg for parameter in syntax.find(ast.arg, method.args)}
            yield from (name for name in syntax.find(ast.Name, *method.body) if name.id in parameters)
