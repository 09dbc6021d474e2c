"""Iterators have no `.next()` method: a DataLoader's lost it in torch 1.13, and a generator's in Python 3.

The call becomes `next(iterator)`. A `next` method that the project defines itself is left alone.
"""

import ast

from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, safe

rule = Rule(
    "iterator-next",
    __doc__,
    example=Example("images, labels = iter(loader).next()", "images, labels = next(iter(loader))"),
    errors=(r"'(\w*DataLoaderIter|generator|\w*iterator|itertools\.\w+)' object has no attribute 'next'",),
)

MESSAGE = "iterators have no `.next()`"
LOADERS_LOST_IT_IN = (1, 13)
_MAKE_ITERATORS = ("itertools.", "csv.", "builtins.open")


@rule.on_method("next")
def check(node: ast.Call, facts: Facts) -> Report | None:
    source = syntax.receiver(node)
    if syntax.argument_count(node) or facts.has_own(source, "next"):
        return None
    match source:
        case ast.Call(ast.Attribute(iterable, "__iter__"), []) if facts.callee(iterable) != "builtins.super":
            return safe(node, MESSAGE, Replace(node, "${builtins.next}(${builtins.iter}($0))", iterable))
    edit = Replace(node, "${builtins.next}($0)", source)
    makers = [facts.callee(origin) for origin in flow.origins(source, facts)]
    if facts[source].sort is Sort.SEQUENCE or facts.is_a(source, "torch.utils.data."):
        return safe(node, MESSAGE, edit)
    if any(maker == "builtins.iter" or maker.startswith(_MAKE_ITERATORS) for maker in makers):
        return safe(node, MESSAGE, edit)
    # Many other things have a `next`: a tar file, a prefetcher, a cursor.
    if not facts[source].is_unknown or any(makers) or facts.era.release >= LOADERS_LOST_IT_IN:
        return None
    if any(not cls.member("__next__") for cls in facts.project.classes_with_method("next")):
        return None
    return assumed(node, MESSAGE, "no class of the project has a `next` without `__next__`", edit)
