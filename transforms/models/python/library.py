"""All that is modelled of Python's builtins and standard library."""

from __future__ import annotations

import ast

from torch_migrate.transforms.domain.values import BOOL, FLOAT, INT, NONE, TEXT, Sort, Value, sequence_of
from torch_migrate.transforms.models.library import Library, Model, TypeTest, first_argument, gives, makes_object
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.python import (
    argparse,
    functions,
    mappings,
    pickles,
    records,
    reflection,
    scalars,
    sequences,
)

_FUNCTIONS: dict[str, Model] = {
    "builtins.__import__": reflection.builtin_import,
    "builtins.abs": functions.absolute,
    "builtins.all": gives(BOOL),
    "builtins.any": gives(BOOL),
    "builtins.bool": gives(BOOL),
    "builtins.callable": gives(BOOL),
    "builtins.dict": mappings.make_dict,
    "builtins.dict.fromkeys": mappings.from_keys,
    "builtins.enumerate": functions.enumerated,
    "builtins.eval": reflection.evaluated,
    "builtins.filter": functions.filtered,
    "builtins.float": gives(FLOAT),
    "builtins.format": gives(TEXT),
    "builtins.getattr": reflection.get_attribute,
    "builtins.globals": reflection.global_variables,
    "builtins.hasattr": gives(BOOL),
    "builtins.int": gives(INT),
    "builtins.isinstance": gives(BOOL),
    "builtins.iter": first_argument,
    "builtins.len": functions.length,
    "builtins.list": sequences.make_list,
    "builtins.locals": reflection.local_variables,
    "builtins.map": functions.mapped,
    "builtins.max": functions.extreme,
    "builtins.min": functions.extreme,
    "builtins.next": functions.next_of,
    "builtins.ord": gives(INT),
    "builtins.print": gives(NONE),
    "builtins.range": gives(sequence_of(INT)),
    "builtins.repr": gives(TEXT),
    "builtins.reversed": sequences.make_reordered,
    "builtins.round": functions.rounded,
    "builtins.set": sequences.make_reordered,
    "builtins.setattr": reflection.set_attribute,
    "builtins.sorted": sequences.make_reordered,
    "builtins.str": gives(TEXT),
    "builtins.sum": functions.summed,
    "builtins.super": functions.parent_class,
    "builtins.tuple": sequences.make_tuple,
    "builtins.type": reflection.type_of,
    "builtins.vars": reflection.variables,
    "builtins.zip": functions.zipped,
    "collections.Counter": mappings.make_counter,
    "collections.OrderedDict": mappings.make_dict,
    "collections.defaultdict": mappings.make_default_dict,
    "collections.deque": sequences.make_reordered,
    "collections.namedtuple": records.make_named_tuple_class,
    "copy.copy": first_argument,
    "copy.deepcopy": first_argument,
    "functools.partial": functions.partial,
    "functools.reduce": functions.reduced,
    "functools.wraps": functions.decorator_that_keeps,
    "heapq.heapify": sequences.as_method("sort"),
    "heapq.heappop": sequences.as_method("pop"),
    "heapq.heappush": sequences.as_method("append"),
    "importlib.import_module": reflection.import_module,
    "itertools.chain": functions.chained,
    "itertools.chain.from_iterable": functions.flattened,
    "itertools.combinations": functions.combinations,
    "itertools.count": gives(sequence_of(INT)),
    "itertools.cycle": functions.some_of,
    "itertools.islice": functions.some_of,
    "itertools.permutations": functions.combinations,
    "itertools.product": functions.product,
    "itertools.repeat": functions.repeated,
    "itertools.zip_longest": functions.product,
    "math.ceil": gives(INT),
    "math.floor": gives(INT),
    "os.cpu_count": gives(INT),
    "os.path.join": gives(TEXT),
    "pickle.dump": pickles.dump,
    "pickle.load": pickles.load,
    "random.choice": functions.one_element,
    "random.randint": gives(INT),
    "random.random": gives(FLOAT),
    "random.randrange": gives(INT),
    "random.sample": sequences.make_reordered,
    "random.shuffle": sequences.as_method("sort"),
    "random.uniform": gives(FLOAT),
    "threading.Thread": functions.thread,
    "time.clock": gives(FLOAT),
    "time.time": gives(FLOAT),
    "argparse.Namespace": argparse.make_namespace,
    "multiprocessing.Process": functions.thread,
    "multiprocessing.Queue": sequences.make_queue,
    **dict.fromkeys(("queue.Queue", "queue.LifoQueue", "queue.PriorityQueue", "Queue.Queue"), sequences.make_queue),
    **dict.fromkeys(("types.SimpleNamespace", "easydict.EasyDict", "munch.Munch"), mappings.make_dict),
}


def _arithmetic(context: Context, operator: ast.operator, left: Value, right: Value) -> Value | None:
    if left.sort is Sort.NUMBER and right.sort is Sort.NUMBER:
        return scalars.arithmetic(context, operator, left, right)
    if left.is_sequence and isinstance(operator, ast.Add):
        return sequences.concatenated(context, left, right)
    if left.is_sequence and isinstance(operator, ast.Mult):
        return sequences.repeated(context, left)
    return scalars.text_arithmetic(operator, left, right) if left.sort is Sort.TEXT else None


def _type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    return sequences.type_test(context, variable, value, types) or mappings.type_test(context, variable, value, types)


LIBRARY = Library(
    packages=tuple({name.partition(".")[0] for name in _FUNCTIONS}),
    constants=dict.fromkeys(("math.pi", "math.e", "math.inf"), FLOAT),
    functions=_FUNCTIONS,
    families={
        r"(?:builtins\.dict|collections\.OrderedDict)\.(__\w+__|update|get)": records.method_of_dict,
        r"math\b(.*)": gives(FLOAT),
        r"(argparse\.ArgumentParser|builtins\.(?:open|property))": makes_object,
    },
    sorts={
        Sort.NUMBER: scalars.NUMBER,
        Sort.BOXED: scalars.NUMBER,
        Sort.TEXT: scalars.STRING,
        Sort.SEQUENCE: sequences.MODEL,
        Sort.MAPPING: mappings.MODEL,
    },
    objects={
        r"argparse\.ArgumentParser": argparse.PARSER,
        r"argparse\.Namespace": argparse.NAMESPACE,
        r"collections\.namedtuple": records.NAMED_TUPLE_CLASS,
    },
    arithmetic=_arithmetic,
    type_test=_type_test,
)
