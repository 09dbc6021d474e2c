"""argparse, from which most of a script's sizes and switches come.

Options are passed around whole, and often come from several parsers. So every namespace has every declared option.
"""

from __future__ import annotations

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import (
    BOOL,
    FLOAT,
    INT,
    NO_TENSOR,
    NONE,
    TEXT,
    Value,
    sequence_of,
    thing,
    tuple_of,
)
from torch_migrate.transforms.models.library import ObjectModel, gives
from torch_migrate.transforms.models.protocol import Context

_NAMESPACE = "argparse.Namespace"
_BY_TYPE: dict[tuple[object, ...], Value] = {
    ("builtins.int",): INT,
    ("builtins.float",): FLOAT,
    ("builtins.str",): TEXT,
}


def _options(context: Context) -> Value:
    return thing(context.any_object(_NAMESPACE))


def make_namespace(context: Context, call: Call) -> Value:
    for name, value in call.keywords.items():
        context.set_attribute(_options(context), name, value)
    return _options(context)


def _parser_method(context: Context, parser: Made, name: str, call: Call) -> Value:
    if name == "parse_args":
        return _options(context)
    if name == "parse_known_args":
        return tuple_of([_options(context), sequence_of(TEXT)])
    if name.endswith("_group"):  # A group takes arguments as its parser does.
        return thing(parser)
    if name == "add_argument":
        _declare(context, call)
    return NONE


def _declare(context: Context, call: Call) -> None:
    flags = [arg.text for arg in call.args if arg.text is not None]
    if not flags or "nargs" in call.keywords:
        return
    from_flag = max(flags, key=len).lstrip("-").replace("-", "_")
    name = call.keywords.get("dest", NONE).text or from_flag
    context.set_attribute(_options(context), name, _value_of_option(call))


def _value_of_option(call: Call) -> Value:
    converter = call.keywords.get("type", NONE).refs
    if converter in _BY_TYPE:
        return _BY_TYPE[converter]
    action = call.keywords.get("action", NONE).text or ""
    return BOOL if action.startswith("store_") else NO_TENSOR


PARSER = ObjectModel(method=_parser_method, methods_come_first=True)
NAMESPACE = ObjectModel(attribute=gives(NO_TENSOR))
