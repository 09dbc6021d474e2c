"""What the rules for factories that used to give floats have in common."""

from torch_migrate.transforms.facts import Facts


def float_dtype(facts: Facts) -> str:
    """The template of an argument that asks for the default floats."""
    if facts.words.in_group("set_default_tensor_type", "set_default_dtype"):
        return "dtype=${torch.get_default_dtype}()"
    return "dtype=${torch.float}"
