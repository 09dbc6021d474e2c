"""Ways in which Python code carries a value from one place to another.

Each is the body of a function that gives back its argument `x`. Lines that start with `|` stand at the top level, and
`@` in a name becomes a number, so that one program can hold the same carrier twice.
"""

import re
import textwrap

IMPORTS = """\
import argparse, collections, contextlib, copy, dataclasses, functools, heapq, itertools, operator, os, pickle
import queue, sys, threading, types, typing, weakref
from concurrent.futures import ThreadPoolExecutor
"""

# The analysis follows these, so that a rule's edit is as plain as if they were not there.
FOLLOWED = {
    "list": "items = []\nitems.append(x)\nreturn items[0]",
    "list_insert": "items = []\nitems.insert(0, x)\nreturn items.pop()",
    "list_extend": "items = []\nitems.extend([x])\nreturn items[-1]",
    "list_added": "items = []\nitems += [x]\nreturn (items + [])[0]",
    "nested_tuple": "_, (it, _) = 1, (x, 'a')\nreturn it",
    "star_unpacking": "_, *rest = 'a', 1, x\nreturn rest[1]",
    "comprehension": "_, it = [each for each in ('a', x)]\nreturn it",
    "mapped": "_, it = map(lambda each: each, ('a', x))\nreturn it",
    "zipped": "rows = [('a', x), ('b', x)]\n_, column = zip(*rows)\nreturn column[0]",
    "enumerated": "for _, it in enumerate([x]):\n    return it",
    "sorted_pairs": "return sorted([(2, x), (1, x)], key=lambda pair: pair[0])[0][1]",
    "best_pair": "return max([(1, x)], key=lambda pair: pair[0])[1]",
    "chained": "return next(itertools.chain.from_iterable([[x]]))",
    "repeated": "return next(itertools.islice(itertools.repeat(x), 1))",
    "reduced": "return functools.reduce(lambda kept, _: kept, [1, 2], x)",
    "deque": "kept = collections.deque(maxlen=2)\nkept.append(x)\nreturn kept.popleft()",
    "queue": "jobs = queue.Queue()\njobs.put(x)\nreturn jobs.get()",
    "heap": "heap = []\nheapq.heappush(heap, (0, x))\nreturn heapq.heappop(heap)[1]",
    "dict": "return {'a': 1, 'it': x}['it']",
    "dict_by_number": "return {3: x}[3]",
    "dict_of_zip": "return dict(zip(['a', 'it'], [1, x]))['it']",
    "dict_update": "kept = {'a': 1}\nkept.update({'it': x}, b=2)\nreturn kept['it']",
    "dict_merged": "return {**{'it': x}, 'a': 1}.get('it')",
    "dict_comprehension": "return {key: value for key, value in {'a': 1, 'it': x}.items()}['it']",
    "dict_copied_in_a_loop": "a, b = {'n': 1, 'it': x}, {}\nfor key in a:\n    b[key] = a[key]\nreturn b['it']",
    "dict_values": "return list({'it': x}.values())[0]",
    "dict_computed_key": "part = 'train'\nreturn {'train_ids': x, 'size': 1}['%s_ids' % part]",
    "setdefault": "kept = {}\nkept.setdefault('it', []).append(x)\nreturn kept['it'][0]",
    "ordered_dict": "return collections.OrderedDict([('a', 1), ('it', x)])['it']",
    "defaultdict": "kept = collections.defaultdict(list)\nkept['it'].append(x)\nreturn kept['it'][0]",
    "defaultdict_of_dicts": "kept = collections.defaultdict(lambda: {})\nkept[1]['it'] = x\nreturn kept[1]['it']",
    "keywords": "|def take@(**options):\n|    return options.pop('it', None)\nreturn take@(a=1, it=x)",
    "star_arguments": "|def take@(*given):\n|    return given[1]\nreturn take@(*[1, x])",
    "partial": "return functools.partial(lambda it, _: it, x)(1)",
    "closure": "def inner():\n    return x\nreturn inner()",
    "default": "return (lambda it=x: it)()",
    "generator": "|def produce@(it):\n|    yield it\nreturn next(produce@(x))",
    "global": "|kept@ = None\n|def keep@(it):\n|    global kept@\n|    kept@ = it\nkeep@(x)\nreturn kept@",
    "nonlocal": "it = None\ndef keep():\n    nonlocal it\n    it = x\nkeep()\nreturn it",
    "namespace": "return argparse.Namespace(it@=x).it@",
    "simple_namespace": "kept = types.SimpleNamespace(a=1)\nkept.it = x\nreturn vars(kept)['it']",
    "named_tuple": "|Pair@ = collections.namedtuple('Pair', 'a it')\nreturn Pair@(1, 2)._replace(it=x).it",
    "named_tuple_subclass": """
        |class Pair@(collections.namedtuple('Pair', 'a it')):
        |    pass
        _, it = Pair@(1, x)
        return it""",
    "typed_tuple": "|class Pair@(typing.NamedTuple):\n|    a: int\n|    it: object\nreturn Pair@(1, x)[1]",
    "data_class": "|@dataclasses.dataclass\n|class Box@:\n|    a: int\n|    it: object = None\nreturn Box@(1, it=x).it",
    "attribute": "|class Box@:\n|    pass\nbox = Box@()\nbox.it = x\nreturn box.it",
    "class_attribute": "|class Box@:\n|    it = None\nBox@.it = x\nreturn Box@.it",
    "property": """
        |class Box@:
        |    def __init__(self, it):
        |        self._it = it
        |    it = property(lambda self: self._it)
        return Box@(x).it""",
    "setter": """
        |class Box@:
        |    @property
        |    def it(self):
        |        return self.kept[0]
        |    @it.setter
        |    def it(self, value):
        |        self.kept = [value]
        box = Box@()
        box.it = x
        return box.it""",
    "from_keys": "return dict.fromkeys(['a'], x)['a']",
    "setattr": """
        |class Box@:
        |    def __init__(self, **given):
        |        for name, value in given.items():
        |            setattr(self, name, value)
        return getattr(Box@(a=1, it=x), 'it')""",
    "instance_dict": """
        |class Box@:
        |    def __init__(self, **given):
        |        self.__dict__.update(given)
        return Box@(a=1, it=x).it""",
    "attribute_dict": "|class Box@(dict):\n|    __getattr__ = dict.__getitem__\nreturn Box@(a=1, it=x).it",
    "list_subclass": "|class Box@(list):\n|    pass\nbox = Box@()\nbox.append(x)\nreturn box[0]",
    "special_methods": """
        |class Box@:
        |    def __init__(self):
        |        self.kept = {}
        |    def __setitem__(self, key, value):
        |        self.kept[key] = value
        |    def __getattr__(self, name):
        |        return self.kept[name]
        box = Box@()
        box['a'], box['it'] = 1, x
        return box.it""",
    "context_manager": """
        |class Box@:
        |    def __init__(self, it):
        |        self.it = it
        |    def __enter__(self):
        |        return self.it
        |    def __exit__(self, *error):
        |        pass
        with Box@(x) as it:
            return it""",
    "generator_as_manager": """
        |@contextlib.contextmanager
        |def lend@(it):
        |    yield it
        with lend@(x) as it:
            return it""",
    "decorator": """
        |def second@(function):
        |    @functools.wraps(function)
        |    def wrapper(*args, **kwargs):
        |        return function(*args, **kwargs)[1]
        |    return wrapper
        |@second@
        |def pair@(it):
        |    return 1, it
        return pair@(x)""",
    "registry": """
        |KNOWN@ = {}
        |def register@(name):
        |    def add(function):
        |        KNOWN@[name] = function
        |        return function
        |    return add
        |@register@('same')
        |def same@(it):
        |    return it
        return KNOWN@['same'](x)""",
    "globals": "|def same@(it):\n|    return it\nreturn globals()['same@'](x)",
    "thread": """
        kept = []
        worker = threading.Thread(target=lambda it: kept.append(it), args=(x,))
        worker.start()
        worker.join()
        return kept[0]""",
    "copied": "return copy.copy([x])[0]",
    "rebound": "it = 'a'\nit = [it]\nit = x\nreturn it",
}

# These are not modelled, or leave it open what comes out. The tensor must not be forgotten in them.
CAUGHT = {
    "reversed_in_place": "items = [x, 'a']\nitems.reverse()\nreturn items[1]",
    "deleted": "items = [1.5, x]\ndel items[0]\nreturn items[0]",
    "computed_index": "return [1.5, x][len(sys.argv[:1]) or 1]",
    "item_getter": "return operator.itemgetter(1)([1, x])",
    "attribute_getter": "return operator.attrgetter('it')(types.SimpleNamespace(it=x))",
    "chain_map": "return collections.ChainMap({}, {'it': x})['it']",
    "user_dict": "kept = collections.UserDict()\nkept['it'] = x\nreturn kept['it']",
    "simple_queue": "jobs = queue.SimpleQueue()\njobs.put(x)\nreturn jobs.get()",
    "thread_local": "kept = threading.local()\nkept.it = x\nreturn kept.it",
    "pool": "with ThreadPoolExecutor(1) as pool:\n    return pool.submit(lambda it: it, x).result()",
    "tee": "return next(itertools.tee([x])[0])",
    "grouped": "for _, group in itertools.groupby([x], key=id):\n    return next(group)",
    "weak_reference": "return weakref.ref(x)()",
    "function_attribute": "|def holder@():\n|    pass\nholder@.it = x\nreturn holder@.it",
    "exception": "try:\n    raise ValueError(x)\nexcept ValueError as error:\n    return error.args[0]",
    "sent": """
        |def echo@():
        |    given = yield
        |    yield given
        coroutine = echo@()
        next(coroutine)
        return coroutine.send(x)""",
    "computed_attribute": """
        |class Box@:
        |    pass
        box, name = Box@(), 'it%d' % os.getpid()
        setattr(box, name, x)
        return getattr(box, name)""",
    "deeply_nested": "return ((((((x,),),),),),)[0][0][0][0][0][0]",
    "late_in_a_loop": """
        a = b = c = d = e = f = g = h = 1.5
        for _ in range(9):
            a, b, c, d, e, f, g, h = b, c, d, e, f, g, h, x
        return a""",
    "long_recursion": "|def down@(it, n):\n|    return down@([it], n - 1)[0] if n else it\nreturn down@(x, 9)",
    "pickled": "return pickle.loads(pickle.dumps({'it': x}))['it']",
    "locals": "return locals()['x']",
    "keywords_of_a_dict": "|def take@(a, it=None):\n|    return it\nreturn take@(**{'a': 1, 'it': x})",
    "try": "try:\n    return {}['a']\nexcept KeyError:\n    return x",
    "recursion": """
        |def walk@(it):
        |    if isinstance(it, dict):
        |        return {key: walk@(value) for key, value in it.items()}
        |    if isinstance(it, (list, tuple)):
        |        return type(it)(walk@(each) for each in it)
        |    return it
        return walk@({'a': 1, 'b': (2, x)})['b'][1]""",
}

# Nothing shows what comes out of these.
OPAQUE = {"evaluated": "return eval('[x][0]')"}

CARRIERS = FOLLOWED | CAUGHT | OPAQUE


def definition(name, number):
    """Source that defines this carrier as the function `carry<number>`."""
    lines = textwrap.dedent(CARRIERS[name]).strip("\n").split("\n")
    top = [line[1:] for line in lines if line.startswith("|")]
    body = [f"    {line}" for line in lines if not line.startswith("|")]
    source = "\n".join([*top, "def carry@(x):", *body, ""])
    return re.sub(r"(?<=\w)@", str(number), source)


def chain(names):
    """Source that defines these carriers, and a template that passes `{}` through each in turn."""
    source, template = IMPORTS, "{}"
    for number, name in enumerate(names):
        source += definition(name, number)
        template = f"carry{number}({template})"
    return source, template
