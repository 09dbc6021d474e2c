"""argparse, from which most of a script's sizes and switches come.

Options are passed around whole, and often come from several parsers. So every namespace has every declared option.
"""

from __future__ import annotations

from torch_migrate.transforms.domain.objects import Call, Made
from torch_migrate.transforms.domain.values import BOOL, FLOAT, INT, NONE, TEXT, UNKNOWN, Value, inexact, thing
from torch_migrate.transforms.models.library import ObjectModel
from torch_migrate.transforms.models.protocol import Context

_NAMESPACE = "argparse.Namespace"
_BY_TYPE: dict[tuple[object, ...], Value] = {
    ("builtins.int",): INT,
    ("builtins.float",): FLOAT,
    ("builtins.str",): TEXT,
}


def _parser_method(context: Context, parser: Made, name: str, call: Call) -> Value:
    if name == "parse_args":
        return context.make(_NAMESPACE, call)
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
    context.declare_shared_attribute(_NAMESPACE, name, _value_of_option(call))


def _value_of_option(call: Call) -> Value:
    converter = call.keywords.get("type", NONE).refs
    if converter in _BY_TYPE:
        return _BY_TYPE[converter]
    action = call.keywords.get("action", NONE).text or ""
    return BOOL if action.startswith("store_") else UNKNOWN


def _option(context: Context, namespace: Made, name: str) -> Value:
    return context.shared_attribute(_NAMESPACE, name)


def _set_option(context: Context, namespace: Made, name: str, value: Value) -> None:
    context.set_shared_attribute(_NAMESPACE, name, inexact(value))  # The command line may give any other.


PARSER = ObjectModel(method=_parser_method, methods_come_first=True)
NAMESPACE = ObjectModel(attribute=_option, set_attribute=_set_option)
