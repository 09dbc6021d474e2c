"""environment.yml."""

from __future__ import annotations

import dataclasses

import yaml

from torch_migrate.sources.listings import pip, specs
from torch_migrate.sources.listings.model import Form, Listing, Slot, Span, line_end, line_start
from torch_migrate.transforms.model import SourceError

_NEW = "{name}{versions}"


def read(text: str) -> Listing:
    """Raises SourceError."""
    if "dependencies" not in text:  # Other settings have such names too.
        return Listing(text)
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise SourceError(f"not valid YAML: {error.problem}", line) from None
    except yaml.YAMLError:
        raise SourceError("not valid YAML: it has a character that YAML does not allow") from None
    listing = Listing(text)
    key, dependencies = _field(root, "dependencies")
    if key and isinstance(dependencies, yaml.SequenceNode) and dependencies.value:
        _read_dependencies(listing, dependencies)
        _read_channels(listing, _field(root, "channels")[1], key, dependencies)
    return listing


def _read_dependencies(listing: Listing, dependencies: yaml.SequenceNode) -> None:
    text, packages = listing.text, _scalars(dependencies)
    listing.entries += filter(None, (specs.conda_entry(text, _content(node), _item(node)) for node in packages))
    if packages:
        listing.conda_slot = _after(text, packages[-1], dependencies, Form.CONDA)
    for node in dependencies.value:
        key, lines = _field(node, "pip")
        if key and isinstance(lines, yaml.SequenceNode) and (scalars := _scalars(lines)):
            are_requirements = [_add_pip_line(listing, line, lines) for line in scalars]
            listing.slot = _after(text, scalars[-1], lines, Form.PIP)
            if all(are_requirements) and not lines.flow_style:
                listing.pip_section = Span(key.start_mark.index, key.end_mark.index + len(":"))
    if listing.conda_slot and not listing.slot and not dependencies.flow_style:
        dash = _dash(text, packages[-1])
        opening = f"\n{dash}pip:"
        if not any(entry.name == "pip" for entry in listing.entries):
            opening = f"\n{dash}pip{opening}"
        listing.slot = Slot(listing.conda_slot.offset, f"\n  {dash}{_NEW}", opening=opening)


def _add_pip_line(listing: Listing, line: yaml.ScalarNode, lines: yaml.SequenceNode) -> bool:
    is_requirement = pip.add_line(listing, _content(line), _item(line))
    if is_requirement and lines.flow_style and not line.style:
        listing.entries[-1] = dataclasses.replace(listing.entries[-1], ends_at_comma=True)
    return is_requirement


def _read_channels(listing: Listing, channels: yaml.Node | None, key: yaml.Node, like: yaml.SequenceNode) -> None:
    """`key` and `like` are those of the dependencies, above which a list of channels can be begun."""
    text = listing.text
    if isinstance(channels, yaml.SequenceNode) and (names := _scalars(channels)):
        listing.channels = [(node.value, _item(node)) for node in names]
        first = names[0].start_mark.index
        if channels.flow_style:
            listing.channel_slot = Slot(first, _NEW + ", ", Form.CONDA)
        else:
            listing.channel_slot = Slot(line_start(text, first), f"{_dash(text, names[0])}{_NEW}\n", Form.CONDA)
    elif channels is None and not key.start_mark.column:
        dash = "  - " if like.flow_style else _dash(text, like.value[0])
        listing.channel_slot = Slot(key.start_mark.index, f"{dash}{_NEW}\n", Form.CONDA, opening="channels:\n")


def _field(node: yaml.Node | None, name: str) -> tuple[yaml.Node | None, yaml.Node | None]:
    """Its key and its value."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next(((key, value) for key, value in pairs if key.value == name), (None, None))


def _scalars(sequence: yaml.SequenceNode) -> list[yaml.ScalarNode]:
    nodes = dict.fromkeys(sequence.value)  # An alias gives the same node again.
    return [node for node in nodes if isinstance(node, yaml.ScalarNode) and node.value]


def _item(node: yaml.ScalarNode) -> Span:
    return Span(node.start_mark.index, node.end_mark.index)


def _content(node: yaml.ScalarNode) -> Span:
    start, end = _item(node)
    return Span(start + 1, end - 1) if node.style else Span(start, end)


def _dash(text: str, node: yaml.Node) -> str:
    """What stands before an item on its line."""
    return text[line_start(text, node.start_mark.index) : node.start_mark.index]


def _after(text: str, last: yaml.ScalarNode, sequence: yaml.SequenceNode, form: Form) -> Slot:
    if sequence.flow_style:
        return Slot(last.end_mark.index, f', "{_NEW}"', form)
    return Slot(line_end(text, last.end_mark.index), f"\n{_dash(text, last)}{_NEW}", form)
