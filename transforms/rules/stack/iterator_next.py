"""Iterators have no `.next()` method: a DataLoader's lost it in torch 1.13, and a generator's in Python 3.

The call becomes `next(iterator)`. A `next` method that the project defines itself is left alone.
"""

import ast

from torch_migrate.transforms.domain.objects import Instance
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed, safe

rule = Rule(
    "iterator-next",
    __doc__,
    example=("images, labels = iter(loader).next()", "images, labels = next(iter(loader))"),
    errors=(r"'(\w*DataLoaderIter|generator|\w*iterator|itertools\.\w+)' object has no attribute 'next'",),
)

MESSAGE = "iterators have no `.next()`"


@rule.on_method("next")
def check(node: ast.Call, facts: Facts) -> Report | None:
    source = syntax.receiver(node)
    value = facts[source]
    if node.args or node.keywords or any(isinstance(ref, Instance) and ref.cls.member("next") for ref in value.refs):
        return None
    if isinstance(source, ast.Call) and syntax.method_name(source) == "__iter__" and not source.args:
        inner = syntax.receiver(source)
        if facts.callee(inner) != "builtins.super":
            return safe(node, MESSAGE, Replace(node, "${builtins.next}(${builtins.iter}($0))", inner))
    edit = Replace(node, "${builtins.next}($0)", source)
    origins = flow.definitions(source, facts) if isinstance(source, ast.Name) else [source]
    makers = [facts.callee(origin) for origin in origins]
    if value.sort is Sort.SEQUENCE or facts.is_a(source, "torch.utils.data.") or "builtins.iter" in makers:
        return safe(node, MESSAGE, edit)
    if any(maker.startswith(("itertools.", "csv.", "builtins.open")) for maker in makers):
        return safe(node, MESSAGE, edit)
    only_next = any(not cls.member("__next__") for cls in facts.project.classes_with_method("next"))
    if not value.is_unknown or only_next or any(makers) or facts.era.release >= (1, 13):
        return None  # Many other things have a `next`: a tar file, a prefetcher, a cursor.
    return assumed(node, MESSAGE, "no class of the project has a `next` without `__next__`", edit)
