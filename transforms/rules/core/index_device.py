"""Indices that are sampled or made on the CPU must follow what they index.

They are moved to the device of the weight itself, which is right wherever the model is, and does nothing on a CPU.
"""

import ast

from torch_migrate.transforms.domain.values import FRESH, SAMPLED
from torch_migrate.transforms.facts import Facts, lookups, syntax
from torch_migrate.transforms.ruleset.edits import append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, manual, safe

rule = Rule(
    "index-device",
    __doc__,
    example=Example(
        "self.embedding(noise)",
        "self.embedding(noise.to(self.embedding.weight.device))",
        setup="""
        import torch

        class NegativeSampling(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.embedding = torch.nn.Embedding(10, 3)

            def forward(self):
                noise = torch.multinomial(torch.ones(10), 5)
                ...
        """,
    ),
    errors=(
        r"Expected object of (backend|device type) (CUDA|cuda) but got (backend|device type) (CPU|cpu)",
        r"Expected all tensors to be on the same device",
        r"Expected object of type torch\.cuda\.LongTensor but found type torch\.LongTensor",
        r"Input, output and indices must be on the current device",
    ),
)

MESSAGE = "these indices are made on the CPU, and what they index may be on a GPU"


@rule.on(ast.Call)
def follow(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args and not node.keywords:
        return None
    found = lookups.lookup(node, facts)
    if found is None:
        return None
    indices, table = facts[found.indices], facts[found.table]
    is_made_on_cpu = indices.device == "cpu" and indices.tags & FRESH
    if not is_made_on_cpu or table.device == "cpu" or not _may_be_on_gpu(node, found, facts):
        return None
    if syntax.is_repeatable(found.table):
        device = "$1.weight.device" if found.is_layer else "$1.device"
        return safe(found.indices, MESSAGE, append(found.indices, f".to({device})", found.table))
    if table.device == "gpu":
        return manual(found.indices, MESSAGE, "give the tensor a name, and add `.to(name.device)` to the indices")
    return None


def _may_be_on_gpu(node: ast.Call, found: lookups.Lookup, facts: Facts) -> bool:
    if facts[found.table].device == "gpu" or any(layer.moved for layer in facts.made(found.table)):
        return True
    if not _is_in_layer(node, facts) or facts.words.in_group("set_default_tensor_type", "set_default_device"):
        return False
    return bool(facts[found.indices].tags & SAMPLED) or facts.words.is_part_of_name_in_group("cuda")


def _is_in_layer(node: ast.AST, facts: Facts) -> bool:
    """It is in a method of an `nn.Module`, whose weights can be moved without its knowing."""
    cls = facts.enclosing_class(node)
    return cls is not None and cls.inherits("torch.nn.") and facts.function_name(node) != "__init__"
