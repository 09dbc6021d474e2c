"""What a call of something outside the project gives, by its dotted name."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from torch_migrate.transforms.domain import dtypes, volatility
from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.objects import Bound, Call, Made
from torch_migrate.transforms.domain.values import (
    ARRAY_,
    BOOL,
    FLOAT,
    INT,
    MAPPING_,
    NONE,
    NOTHING,
    NUMBER,
    NUMBER_,
    OBJECT_,
    SEQUENCE_,
    SWITCH,
    TENSOR_,
    TEXT,
    UNKNOWN,
    Value,
    Volatility,
    When,
    deeply,
    join,
    join_all,
    sequence_of,
    tuple_of,
    unsure,
)
from torch_migrate.transforms.models import arrays, functions, layers, tensors

if TYPE_CHECKING:
    from torch_migrate.transforms.interpret.machine import Machine

_FIXED = {
    **dict.fromkeys(("builtins.len", "builtins.int", "builtins.ord", "math.ceil", "math.floor"), INT),
    **dict.fromkeys(("random.randint", "random.randrange", "os.cpu_count"), INT),
    **dict.fromkeys(("builtins.float", "time.time", "time.clock", "random.random", "random.uniform"), FLOAT),
    **dict.fromkeys(("builtins.isinstance", "builtins.hasattr", "builtins.bool", "builtins.callable"), BOOL),
    **dict.fromkeys(("builtins.str", "builtins.repr", "builtins.format", "os.path.join"), TEXT),
    "builtins.range": sequence_of(INT),
    "builtins.print": NONE,
    "torch.cuda.is_available": BOOL._replace(tags=SWITCH),
    "torch.cuda.device_count": INT._replace(tags=SWITCH),
}
_SAME_ITEMS = frozenset(
    {
        "builtins.iter",
        "copy.copy",
        "copy.deepcopy",
        "tqdm.tqdm",
        "tqdm.tqdm_notebook",
        "itertools.cycle",
        "itertools.islice",
        "tqdm.auto.tqdm",
    }
)
_LISTS = frozenset(
    {"builtins.list", "builtins.sorted", "builtins.reversed", "builtins.set", "collections.deque", "random.sample"}
)
_DICTS = frozenset({"builtins.dict", "collections.OrderedDict", "collections.defaultdict", "collections.Counter"})
_OBJECTS = re.compile(
    r"torch\.(nn|optim|optim\.lr_scheduler|utils\.data|distributions)\.[A-Z]\w*|torchvision\.(models|datasets)\.[\w.]+"
    r"|pandas\.(read_\w+|DataFrame|Series|concat|merge)|argparse\.ArgumentParser|builtins\.open"
    r"|sklearn\.[\w.]+\.[A-Z]\w*"
)


def call(m: Machine, name: str, given: Call) -> Value:
    if fixed := _FIXED.get(name):
        return fixed
    package, _, rest = name.partition(".")
    if package == "torch" and (result := _torch(m, name, rest, given)):
        return result
    if package == "numpy":
        return arrays.function(m, rest, given)
    if package == "math":
        return FLOAT
    if name.startswith("fastai.core."):
        return _fastai(m, name[12:], given)
    if _OBJECTS.fullmatch(name):
        if name in ("torch.nn.ModuleList", "torch.nn.ParameterList") and not given.args:
            given = given._replace(args=[m.container(SEQUENCE_, given.node and given.node.func)])
        return m.make(name, given)
    return _python(m, name, given)


def _torch(m: Machine, name: str, rest: str, given: Call) -> Value | None:
    first = given.get(0, "data") or UNKNOWN
    if name == VARIABLE:
        return functions.wrap(m, given)
    if dtypes.TYPE_NAME.fullmatch(name):
        dtype, device = dtypes.type_named(Value(OBJECT_, refs=(name,))) or (None, None)
        return tensors.construct(m, dtype, device, given)
    if "." not in rest:
        return functions.function(m, rest, given)
    if rest.startswith("sparse.") and rest.endswith("Tensor"):
        return tensors.new(m, None, None)
    if rest == "nn.Parameter":
        return tensors.parameter(first.shape if first.is_tensor else None)
    if rest.startswith("nn.functional."):
        return layers.functional(m, rest[14:], given)
    if rest.startswith("nn.utils."):
        return layers.utility(m, rest[9:], given)
    if rest.startswith("nn.init."):
        return FLOAT if rest.endswith("gain") else first
    if rest in ("autograd.backward", "autograd.grad"):
        m.trains()
        return sequence_of(Value(TENSOR_, variable=True))
    return None


def _fastai(m: Machine, name: str, given: Call) -> Value:
    x = given.get(0) or UNKNOWN
    if name == "to_gpu":
        return x._replace(device=None)
    if name == "to_np":
        return deeply(x, lambda v: Value(ARRAY_, v.sure, v.shape, v.dtype))
    always = name.startswith("VV") or given.flag(2, "volatile", False)
    volatile = Volatility(When.ALWAYS, (given.node,)) if always and given.node else None
    history = name != "T" and given.flag(1, "requires_grad", False)

    def convert(part: Value) -> Value:
        data = tensors.contents(m, part)
        dtype = {"double": "float", "int": "long", "short": "long"}.get(data.dtype or "", data.dtype)
        return Value(TENSOR_, not part.is_unknown, data.shape or None, dtype, None, name != "T", history, 0, volatile)

    return convert(x) if name in ("T", "V_", "VV_") else deeply(x, convert)


def _python(m: Machine, name: str, given: Call) -> Value:
    first = given.get(0)
    if name in _DICTS:
        made = m.container(MAPPING_, given.node)
        for key, value in given.keywords.items():
            m.store(made, key, value)
        if first:
            m.store(made, None, UNKNOWN)
        return made
    if name in _LISTS:
        made = m.container(SEQUENCE_, given.node)
        if name == "builtins.list" and first and first.items and not m.was_grown(first):
            return made._replace(items=first.items)
        return made._replace(element=sequence_of(m.element(first)).element if first else NOTHING)
    if name == "collections.namedtuple":
        return m.make(name, given)
    if name == "builtins.super":
        return m.parent_class()
    if first is None and name != "builtins.zip":
        return UNKNOWN
    first = first or UNKNOWN
    if name in _SAME_ITEMS:
        return first
    if name == "builtins.tuple":
        return first if first.sort is SEQUENCE_ else sequence_of(m.element(first))
    if name in ("builtins.next", "random.choice"):
        return m.element(first)
    if name == "builtins.enumerate":
        return sequence_of(tuple_of([INT, m.element(first)]))
    if name in ("builtins.zip", "itertools.product"):
        if given.starred:  # zip(*rows) turns rows into columns.
            row = given.spread or UNKNOWN
            return tuple_of(map(sequence_of, row.items)) if row.items else sequence_of(sequence_of(m.element(row)))
        return sequence_of(tuple_of(map(m.element, given.args)))
    if name == "itertools.chain":
        return sequence_of(join_all(map(m.element, given.args)))
    if name == "builtins.map":
        return sequence_of(m.call(first, Call([m.element(arg) for arg in given.args[1:]], {})))
    if name == "builtins.filter":
        return sequence_of(m.element(given.args[-1]))
    if name == "builtins.sum":
        part = m.element(first)
        return m.arithmetic(ast.Add, given.get(1) or INT._replace(const=0), part)
    if name in ("builtins.max", "builtins.min"):
        return (join_all(given.args) if len(given.args) > 1 else m.element(first))._replace(const=None)
    if name == "builtins.abs":
        return first._replace(const=None)
    if name == "builtins.round":
        return NUMBER if len(given.args) > 1 else INT
    if name == "builtins.getattr" and len(given.args) > 1:
        key = given.args[1].const
        return unsure(m.attribute(first, key)) if isinstance(key, str) else UNKNOWN
    if name == "functools.partial" and first.sort is OBJECT_:
        bound = (
            Bound(ref, tuple(given.args[1:]), tuple(given.keywords.items()))
            for ref in first.refs
            if not isinstance(ref, Bound) or not isinstance(ref.target, Bound)
        )
        return first._replace(refs=tuple(bound))
    return UNKNOWN


def named_tuple(kind: Made, given: Call) -> Value:
    """A tuple whose `const` holds the names of its fields."""
    spec = kind.node.args[1] if isinstance(kind.node, ast.Call) and len(kind.node.args) > 1 else None
    words = [part.value for part in getattr(spec, "elts", [spec]) if isinstance(part, ast.Constant)]
    fields = tuple(" ".join(map(str, words)).replace(",", " ").split())
    items = [given.get(at, name) or unsure(given.spread or UNKNOWN) for at, name in enumerate(fields)]
    return tuple_of(items)._replace(const=fields) if fields else UNKNOWN


def unknown(m: Machine, given: Call) -> Value:
    """Call something of which nothing is known. Given a Variable, it is most likely a layer or a loss."""
    values = given.values()
    volatile = volatility.of(values)
    if not volatile and not any(value.variable for value in values):
        return UNKNOWN
    m.uses_parameters(given)
    return UNKNOWN._replace(variable=True, volatile=volatile)


def container_method(m: Machine, box: Value, name: str, given: Call) -> Value:
    first = given.get(0) or UNKNOWN
    if box.sort is MAPPING_:
        if name in ("get", "pop", "setdefault"):
            if name == "setdefault" and len(given.args) > 1:
                m.store(box, first.const, given.args[1])
            return join(m.subscript(box, first), given.get(1) or NOTHING)
        if name == "update":
            m.store(box, None, UNKNOWN)
        if name in ("values", "items"):
            found = m.subscript(box, UNKNOWN)
            return sequence_of(found if name == "values" else tuple_of([UNKNOWN, found]))
        return box if name == "copy" else sequence_of(UNKNOWN) if name == "keys" else UNKNOWN
    if name in ("append", "add", "appendleft", "insert", "extend") and given.args:
        m.store(box, None, m.element(first) if name == "extend" else given.args[-1])
        return NONE
    if name in ("pop", "popleft", "next", "__next__"):
        return m.element(box)
    return box if name == "copy" else INT if name in ("index", "count") else UNKNOWN


def number_arithmetic(op: type[ast.AST], a: Value, b: Value, python2: bool) -> Value:
    whole = a.dtype in ("long", "bool") and b.dtype in ("long", "bool")
    if op is ast.Div and not python2:
        dtype: str | None = "float"
    else:
        dtype = "long" if whole else "float" if "float" in (a.dtype, b.dtype) else None
    const = None
    if a.integer is not None and b.integer is not None and abs(a.const) < 2**31 > abs(b.const):
        if op is ast.Add or op is ast.Sub:
            const = a.const + (b.const if op is ast.Add else -b.const)
        elif op is ast.Mult:
            const = a.const * b.const
        elif op is ast.FloorDiv and b.const:
            const = a.const // b.const
    return Value(NUMBER_, a.sure and b.sure, dtype=dtype, const=const)
