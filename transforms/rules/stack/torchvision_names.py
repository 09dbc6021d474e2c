"""torchvision's renamed transforms, arguments and dataset fields, and `pretrained=`.

`Scale` is `Resize`. `pretrained=True` becomes
`weights="IMAGENET1K_V1"`, the weights that it loaded; `"DEFAULT"` would load newer ones for some models.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, guards, syntax
from torch_migrate.transforms.ruleset import renames, signatures
from torch_migrate.transforms.ruleset.edits import Arguments, Rename, Replace
from torch_migrate.transforms.ruleset.renames import gone, moved
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, safe
from torch_migrate.transforms.ruleset.signatures import Signature

rule = Rule(
    "torchvision-names",
    __doc__,
    example=Example(
        "models.resnet18(pretrained=True)",
        'models.resnet18(weights="IMAGENET1K_V1")',
        setup="from torchvision import models",
    ),
    errors=(
        r"module 'torchvision[\w.]*' has no attribute|cannot import name '\w+' from 'torchvision",
        r"The parameter 'pretrained' is deprecated",
        r"'CIFAR100?' object has no attribute '(train|test)_(data|labels)'",
        r"make_grid\(\) got an unexpected keyword argument 'range'",
    ),
)

_FAMILIES = {
    "alexnet": "alexnet",
    "vgg": " ".join(f"vgg{depth} vgg{depth}_bn" for depth in (11, 13, 16, 19)),
    "resnet": "resnet18 resnet34 resnet50 resnet101 resnet152 resnext50_32x4d resnext101_32x8d wide_resnet50_2",
    "squeezenet": "squeezenet1_0 squeezenet1_1",
    "densenet": "densenet121 densenet161 densenet169 densenet201",
    "inception": "inception_v3",
    "googlenet": "googlenet",
    "mobilenet": "mobilenet_v2",
}
BUILDERS = [
    f"torchvision.models.{home}{name}"
    for family, names in _FAMILIES.items()
    for name in names.split()
    for home in ("", f"{family}.")
]
TABLE = {
    **moved("torchvision.transforms", Scale="Resize", RandomSizedCrop="RandomResizedCrop"),
    **moved("torchvision.transforms.functional", scale="resize"),
    **moved("torchvision.models.utils", "torch.hub", "load_state_dict_from_url"),
    **gone(
        "torchvision.models",
        " ".join(f"{family}.model_urls" for family in _FAMILIES),
        "use the `url` of the model's weights, such as `ResNet18_Weights.IMAGENET1K_V1.url`",
    ),
}
renames.register(rule, TABLE)

# What `save_image` took after the tensor and the file, by today's names.
_GRID = ("nrow", "padding", "normalize", "value_range", "scale_each", "pad_value")
_RESAMPLING = Signature(renamed={"resample": "interpolation", "fillcolor": "fill"})
SIGNATURES = {
    "torchvision.utils.make_grid": Signature(renamed={"range": "value_range"}),
    "torchvision.utils.save_image": Signature(renamed={"filename": "fp", "range": "value_range"}),
    "torchvision.transforms.RandomRotation": _RESAMPLING,
    "torchvision.transforms.RandomAffine": _RESAMPLING,
    "torchvision.transforms.functional.rotate": _RESAMPLING,
    "torchvision.transforms.functional.affine": _RESAMPLING,
}
signatures.register(rule, SIGNATURES)


@rule.on_call("torchvision.utils.save_image")
def grid_arguments(node: ast.Call, facts: Facts) -> Report | None:
    """The third parameter was `nrow`, and is now `format`."""
    for_grid = node.args[2:]
    if not for_grid or syntax.has_stars(node):
        return None
    if not facts[for_grid[0]].is_number and not facts.era.legacy:
        return None
    edit = Arguments(node, name=dict(zip(for_grid, _GRID, strict=False)))
    return safe(for_grid[0], "`save_image` takes the grid's arguments only as keywords", edit)


@rule.on_call(*BUILDERS)
def pretrained(node: ast.Call, facts: Facts) -> Report | None:
    flag = syntax.argument(node, 0, "pretrained")
    if flag is None or len(node.args) > 1 or syntax.argument(node, None, "weights"):
        return None
    if guards.has_fallback(node, facts.callee(node) or "torchvision.models", facts):
        return None
    if isinstance(node.func, ast.Name) and not facts.is_imported(node.func):
        return None  # A variable may also hold a builder of the project's own, and the old spelling only warns.
    if node.args and facts[flag].dtype != "bool" and not facts.era.legacy:
        return None  # It may already be a set of weights.
    if isinstance(flag, ast.Constant):
        value = Replace(flag, '"IMAGENET1K_V1"' if flag.value else "None")
    else:
        value = Replace(flag, '"IMAGENET1K_V1" if $0 else None', flag)
    return safe(node, "`pretrained` is now `weights`", Arguments(node, name={flag: "weights"}), value)


@rule.on_attribute("__dict__")
def chosen_by_name(node: ast.Attribute, facts: Facts) -> Report | None:
    """`models.__dict__[name](pretrained=True)`"""
    if not facts.era.legacy or facts.name(node.value) != "torchvision.models":
        return None
    call = flow.call_of(facts.parents[node], facts)
    if call is None:
        return None
    return pretrained(call, facts)


@rule.on_attribute("train_data", "test_data", "train_labels", "test_labels")
def dataset_field(node: ast.Attribute, facts: Facts) -> Report | None:
    kinds = ("MNIST", "FashionMNIST", "EMNIST", "CIFAR", "mnist.", "cifar.")
    if not facts.is_a(node.value, *(f"torchvision.datasets.{kind}" for kind in kinds)) or not facts.made(node.value):
        return None  # A subclass may set these itself.
    name = "data" if node.attr.endswith("data") else "targets"
    return safe(node, f"a dataset's `{node.attr}` is now `{name}`", Rename(node, name))
