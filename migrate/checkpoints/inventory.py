"""What loading a graph takes: its devices, the names that torch must be told to trust, and the calls that it makes."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, field
from typing import Any

from torch_migrate.checkpoints.nodes import Global, Object, Storage, is_defaultdict, walk

# What torch.load takes without being told to, since 2.6.
_TRUSTED = re.compile(
    r"""collections\.(OrderedDict|Counter) | _codecs\.encode | builtins\.(set|bytearray|complex)
    | torch\.(Size|Tensor|device|nn\.parameter\.Parameter|serialization\._get_layout|_tensor\._rebuild_from_type_v2)
    | torch\._utils\._rebuild_(parameter|parameter_with_state|qtensor|tensor|tensor_v2|tensor_v3|sparse_tensor
        |meta_tensor_no_storage|nested_tensor|wrapper_subclass|device_tensor_from_(numpy|cpu_tensor))
    | torch\.(cuda\.)?(sparse\.)?(Double|Float|Half|BFloat16|Long|Int|Short|Char|Byte|Bool)(Tensor|Storage)
    | torch\.(cuda\.)?(Complex(Float|Double)|QU?Int\d+(x\d)?|storage\.Untyped)Storage
    | torch\.(b?float\d+\w*|q?u?int\d+(x\d)?|complex\d+|bool|per_(tensor|channel)_\w+)""",
    re.VERBOSE,
)
# Calls that only build data.
_HARMLESS = re.compile(
    r"""builtins\.(frozenset|slice|range|list|dict|tuple|int|float|str|bytes|object)
    | collections\.(defaultdict|deque) | datetime\.(date|time|datetime|timedelta|timezone) | decimal\.Decimal
    | fractions\.Fraction | pathlib\.(_local\.)?(Pure)?(Posix|Windows)?Path | re\._compile | array\.\w+
    | functools\.partial | types\.SimpleNamespace | argparse\.Namespace | random\.Random | itertools\.count
    | operator\.itemgetter | logging\.getLogger
    | numpy\.dtype | numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)
    | numpy\.random\.(_pickle\.)?__\w+_ctor | torch\.nn\.backends\.thnn\._get_thnn_function_backend
    | torch\._thnn\.utils\._unpickle_backend | torch\.autograd\.variable\.Variable""",
    re.VERBOSE,
)
# A mere reference can be called later, by a hook or a `partial`. So these are suspect, and so is all of the standard
# library but for the harmless calls and the idle names.
_SUSPECT = re.compile(r"torch\.(hub\..*|load|serialization\.load|storage\._load_from_bytes)|numpy\.load")
_IDLE = re.compile(r"builtins\.(getattr|bool|abs|min|max|sum|len)|copyreg\._reconstructor|math\.\w+|uuid\.UUID")
_BLOCKED_MODULES = ("os", "posix", "nt", "sys")  # No `safe_globals` admits them.
_NUMPY_TYPES = {
    "b": "Bool",
    "O": "Object",
    "U": "Str",
    "S": "Bytes",
    "V": "Void",
    "M": "DateTime64",
    "m": "TimeDelta64",
}
_NUMPY_NUMBERS = {"f": "Float", "i": "Int", "u": "UInt", "c": "Complex"}
_LONGEST_INT = 255 * 8 - 1  # Bits. The weights-only unpickler takes no longer one.


@dataclass
class Inventory:
    devices: set[str] = field(default_factory=set)  # Such as "cpu" and "cuda:1".
    safe_globals: set[str] = field(default_factory=set)  # Beyond what torch trusts, and with NumPy's classes of dtypes.
    unknown_calls: set[str] = field(default_factory=set)  # What loading would run, or is likely to.
    obstacles: set[str] = field(default_factory=set)  # Why weights_only=True fails even with `safe_globals`.

    @property
    def is_plain(self) -> bool:
        """Whether a plain torch.load takes it."""
        return not self.safe_globals and not self.obstacles


def take(root: Any) -> Inventory:
    found = Inventory()
    for node in walk(root):
        if isinstance(node, Storage):
            found.devices.add(node.device)
        elif isinstance(node, Global):
            _add_global(found, node)
        elif isinstance(node, Object):
            _add_object(found, node)
        elif isinstance(node, dict | list | tuple):
            _add_container(found, node)
    return found


def is_trusted(path: str) -> bool:
    return bool(_TRUSTED.fullmatch(path))


def _add_global(found: Inventory, reference: Global) -> None:
    if not is_trusted(reference.path):
        found.safe_globals.add(reference.path)
    if _is_suspect(reference.path):
        found.unknown_calls.add(reference.path)
    if reference.module in _BLOCKED_MODULES:
        found.obstacles.add(reference.path)
    if reference.module == "torch" and reference.name.islower() and not is_trusted(reference.path):
        found.obstacles.add(f"the built-in function {reference.path}")  # `safe_globals` knows it by another name.
    if "." in reference.name:
        found.obstacles.add(f"the nested name {reference.path}")


def _add_object(found: Inventory, node: Object) -> None:
    if not node.path:
        found.unknown_calls.add("a function that it computes")
        found.obstacles.add("a function that it computes")
    elif node.is_call and not _is_harmless(node):
        found.unknown_calls.add(node.path)
    if node.path == "builtins.getattr":  # To trust that is to trust everything.
        found.obstacles.add("a bound method")
    if node.elements or (node.items and node.path != "collections.Counter"):
        found.obstacles.add(f"the items of a {node.path}")
    if node.path == "numpy.dtype" and node.state and node.args and isinstance(node.args[0], str):
        found.safe_globals.add(f"numpy.dtypes.{_numpy_type(node.args[0])}DType")


def _add_container(found: Inventory, node: dict[Any, Any] | list[Any] | tuple[Any, ...]) -> None:
    if is_defaultdict(node) and node and not node.is_made_whole:
        found.obstacles.add("the items of a collections.defaultdict")
    values = node.values() if isinstance(node, dict) else node
    if any(type(value) is int and value.bit_length() > _LONGEST_INT for value in values):
        found.obstacles.add("a very long integer")


def _is_suspect(path: str) -> bool:
    if path.partition(".")[0] not in sys.stdlib_module_names:
        return bool(_SUSPECT.fullmatch(path))
    return not (is_trusted(path) or _HARMLESS.fullmatch(path) or _IDLE.fullmatch(path))


def _is_harmless(call: Object) -> bool:
    match call.path, call.args:
        case "builtins.getattr", (Object() | Global(), str(name)):
            return not name.startswith("__")
        case "copyreg._reconstructor", (Global(), Global(module="builtins"), _):
            return True
        case "torch._tensor._rebuild_from_type_v2", (function, *_):  # It calls that.
            return isinstance(function, Global) and function.path.startswith("torch._utils._rebuild_")
        case "builtins.bytearray" | "builtins.bytes", (int(),):  # It fills as much memory as the file likes.
            return False
    return is_trusted(call.path) or bool(_HARMLESS.fullmatch(call.path))


def _numpy_type(code: str) -> str:
    if number := re.fullmatch(r"([fiuc])(\d\d?)", code):
        return f"{_NUMPY_NUMBERS[number[1]]}{int(number[2]) * 8}"
    return _NUMPY_TYPES.get(code[:1], "Void")
