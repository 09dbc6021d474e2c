"""torchvision's renamed transforms, arguments and dataset fields, and `pretrained=`.

`Scale` is `Resize`. `pretrained=True` becomes
`weights="IMAGENET1K_V1"`, the weights that it loaded; `"DEFAULT"` would load newer ones for some models.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.facts import Facts, guards, syntax
from torch_migrate.transforms.ruleset import renames, signatures
from torch_migrate.transforms.ruleset.edits import Arguments, Rename, Replace
from torch_migrate.transforms.ruleset.renames import gone, moved
from torch_migrate.transforms.ruleset.rule import Report, Rule, safe
from torch_migrate.transforms.ruleset.signatures import Signature

rule = Rule(
    "torchvision-names",
    __doc__,
    example=("models.resnet18(pretrained=True)", 'models.resnet18(weights="IMAGENET1K_V1")'),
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

_GRID = "nrow padding normalize range scale_each pad_value"
_RESAMPLING = {"resample": "interpolation", "fillcolor": "fill"}
SIGNATURES = {
    "torchvision.utils.make_grid": Signature(renamed={"range": "value_range"}),
    "torchvision.utils.save_image": Signature(renamed={"filename": "fp", "range": "value_range"}),
    **{f"torchvision.transforms.{name}": Signature(renamed=_RESAMPLING) for name in ("RandomRotation", "RandomAffine")},
    **{f"torchvision.transforms.functional.{name}": Signature(renamed=_RESAMPLING) for name in ("rotate", "affine")},
}
signatures.register(rule, SIGNATURES)


@rule.on_call("torchvision.utils.save_image")
def grid_arguments(node: ast.Call, facts: Facts) -> Report | None:
    """The third parameter was `nrow`, and is now `format`."""
    if len(node.args) < 3 or syntax.has_stars(node) or not (facts[node.args[2]].is_number or facts.era.legacy):
        return None
    names = _GRID.replace("range", "value_range").split()
    edit = Arguments(node, name=dict(zip(node.args[2:], names, strict=False)))
    return safe(node.args[2], "`save_image` takes the grid's arguments only as keywords", edit)


@rule.on_call(*BUILDERS)
def pretrained(node: ast.Call, facts: Facts) -> Report | None:
    flag = syntax.argument(node, 0, "pretrained")
    if (
        flag is None
        or len(node.args) > 1
        or syntax.argument(node, None, "weights")
        or guards.has_fallback(node, facts.callee(node) or "torchvision.models", facts)
    ):
        return None
    if isinstance(node.func, ast.Name) and not facts.is_imported(node.func):
        return None  # A variable may also hold a builder of the project's own, and the old spelling only warns.
    if node.args and not (facts[flag].dtype == "bool" or facts.era.legacy):
        return None  # It may already be a set of weights.
    template = '"IMAGENET1K_V1" if $0 else None'
    if isinstance(flag, ast.Constant):
        value = Replace(flag, '"IMAGENET1K_V1"' if flag.value else "None")
    else:
        value = Replace(flag, template, flag)
    return safe(node, "`pretrained` is now `weights`", Arguments(node, name={flag: "weights"}), value)


@rule.on_attribute("__dict__")
def chosen_by_name(node: ast.Attribute, facts: Facts) -> Iterator[Report]:
    """`models.__dict__[name](pretrained=True)`"""
    call = facts.parents.get(facts.parents[node])
    if facts.name(node.value) != "torchvision.models" or not isinstance(call, ast.Call) or not facts.era.legacy:
        return
    if call.func is facts.parents[node] and (report := pretrained(call, facts)):
        yield report


@rule.on_attribute("train_data", "test_data", "train_labels", "test_labels")
def dataset_field(node: ast.Attribute, facts: Facts) -> Report | None:
    kinds = ("MNIST", "FashionMNIST", "EMNIST", "CIFAR", "mnist.", "cifar.")
    if not facts.is_a(node.value, *(f"torchvision.datasets.{kind}" for kind in kinds)) or not facts.made(node.value):
        return None  # A subclass may set these itself.
    name = "data" if node.attr.endswith("data") else "targets"
    return safe(node, f"a dataset's `{node.attr}` is now `{name}`", Rename(node, name))
