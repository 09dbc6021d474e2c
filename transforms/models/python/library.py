"""All that is modelled of Python's builtins and standard library."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.values import BOOL, FLOAT, INT, NONE, TEXT, Sort, Value, sequence_of
from torch_migrate.transforms.models.library import Library, Model, first_argument, gives, makes_object
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.python import argparse, containers, functions, scalars

_FUNCTIONS: dict[str, Model] = {
    "builtins.abs": functions.absolute,
    "builtins.bool": gives(BOOL),
    "builtins.callable": gives(BOOL),
    "builtins.dict": containers.make_dict,
    "builtins.enumerate": functions.enumerated,
    "builtins.filter": functions.filtered,
    "builtins.float": gives(FLOAT),
    "builtins.format": gives(TEXT),
    "builtins.getattr": functions.attribute_by_name,
    "builtins.hasattr": gives(BOOL),
    "builtins.int": gives(INT),
    "builtins.isinstance": gives(BOOL),
    "builtins.iter": first_argument,
    "builtins.len": gives(INT),
    "builtins.list": containers.make_list,
    "builtins.map": functions.mapped,
    "builtins.max": functions.extreme,
    "builtins.min": functions.extreme,
    "builtins.next": functions.one_element,
    "builtins.ord": gives(INT),
    "builtins.print": gives(NONE),
    "builtins.range": gives(sequence_of(INT)),
    "builtins.repr": gives(TEXT),
    "builtins.reversed": containers.make_reordered,
    "builtins.round": functions.rounded,
    "builtins.set": containers.make_reordered,
    "builtins.sorted": containers.make_reordered,
    "builtins.str": gives(TEXT),
    "builtins.sum": functions.summed,
    "builtins.super": functions.parent_class,
    "builtins.tuple": containers.make_tuple,
    "builtins.zip": functions.zipped,
    "collections.Counter": containers.make_dict,
    "collections.OrderedDict": containers.make_dict,
    "collections.defaultdict": containers.make_dict,
    "collections.deque": containers.make_reordered,
    "collections.namedtuple": containers.make_named_tuple_class,
    "copy.copy": first_argument,
    "copy.deepcopy": first_argument,
    "functools.partial": functions.partial,
    "itertools.chain": functions.chained,
    "itertools.cycle": first_argument,
    "itertools.islice": first_argument,
    "itertools.product": functions.product,
    "math.ceil": gives(INT),
    "math.floor": gives(INT),
    "os.cpu_count": gives(INT),
    "os.path.join": gives(TEXT),
    "random.choice": functions.one_element,
    "random.randint": gives(INT),
    "random.random": gives(FLOAT),
    "random.randrange": gives(INT),
    "random.sample": containers.make_reordered,
    "random.uniform": gives(FLOAT),
    "time.clock": gives(FLOAT),
    "time.time": gives(FLOAT),
}


def _arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value | None:
    if left.sort is Sort.NUMBER and right.sort is Sort.NUMBER:
        return scalars.arithmetic(context, operator, left, right)
    if left.is_sequence and isinstance(operator, ast.Add):
        return containers.concatenated(context, left, right)
    if left.is_sequence and isinstance(operator, ast.Mult):
        return containers.repeated(context, left)
    return TEXT if left.sort is Sort.TEXT else None


LIBRARY = Library(
    packages=tuple("argparse builtins collections copy functools itertools math os random time".split()),
    constants=dict.fromkeys(("math.pi", "math.e", "math.inf"), FLOAT),
    functions=_FUNCTIONS,
    families={r"math\b(.*)": gives(FLOAT), r"(argparse\.ArgumentParser|builtins\.open)": makes_object},
    sorts={
        Sort.NUMBER: scalars.NUMBER,
        Sort.BOXED: scalars.NUMBER,
        Sort.TEXT: scalars.STRING,
        Sort.SEQUENCE: containers.SEQUENCE,
        Sort.MAPPING: containers.MAPPING,
    },
    objects={
        r"argparse\.ArgumentParser": argparse.PARSER,
        r"argparse\.Namespace": argparse.NAMESPACE,
        r"collections\.namedtuple": containers.NAMED_TUPLE_CLASS,
    },
    arithmetic=_arithmetic,
    type_test=containers.type_test,
)
