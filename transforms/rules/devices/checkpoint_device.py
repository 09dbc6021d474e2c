"""A checkpoint that was saved on a GPU loads onto that very GPU, and fails on a machine without it.

Where `fix` finds such a file, the load gets a `map_location`. Weights that only go to `load_state_dict` are read onto
the CPU, since that copies them to wherever the model is. Anything else goes to the GPU if there is one.
"""

import ast

from torch_migrate.transforms.domain.values import FOREIGN, Sort
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.devices._destination import current_gpu
from torch_migrate.transforms.ruleset.edits import Arguments, Code
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed

rule = Rule(
    "checkpoint-device",
    __doc__,
    example=Example(
        'net.load_state_dict(torch.load("weights.pt"))',
        'net.load_state_dict(torch.load("weights.pt", map_location="cpu"))',
        setup="import torch\nnet = torch.nn.Linear(3, 2)",
        loads="saved_on_a_gpu",
    ),
    errors=(r"Attempting to deserialize object on (a )?CUDA device",),
)

MESSAGE = "this needs the GPU that the file was saved on"
_AS_SAVED = Code('map_location=None if ${torch.cuda.is_available}() else "cpu"')


@rule.on_call("torch.load")
def map_location(node: ast.Call, facts: Facts) -> Report | None:
    """Modern code chose to need a GPU, and `convert` leaves its files there."""
    if syntax.argument(node, 1, "map_location") or syntax.has_stars(node) or facts.era.modern:
        return None
    files = facts.project.loaded(syntax.argument(node, 0, "f")).files
    on_gpu = [file for file in files if file.devices - {"cpu"}]
    if not on_gpu:
        return None
    evidence = f"{on_gpu[0].path} has tensors on {', '.join(sorted(on_gpu[0].devices - {'cpu'}))}"
    if _is_only_copied(node, facts):
        return assumed(node, MESSAGE, evidence, Arguments(node, add=['map_location="cpu"']))
    if len({device for file in files for device in file.devices}) > 1:  # Each tensor must stay on its own.
        return assumed(node, MESSAGE, evidence, Arguments(node, add=[_AS_SAVED]))
    device = current_gpu(node, facts)
    return assumed(
        node, MESSAGE, evidence, Arguments(node, add=[Code("map_location=$0", device.code)]), *device.definition
    )


def _is_only_copied(node: ast.AST, facts: Facts) -> bool:
    """Each tensor in it goes to `load_state_dict`, and nowhere else."""
    if facts[node].is_number or facts[node].sort is Sort.TEXT or facts[node].tags & FOREIGN:
        return True
    reads = flow.aliases(node, facts)[1:]
    if reads:
        return all(_is_only_copied(read, facts) for read in reads)
    if item := flow.indexing_of(node, facts):
        return _is_only_copied(item, facts)
    user = facts.parents[node]
    return syntax.method_name(user) == "load_state_dict" or isinstance(user, ast.Compare)
