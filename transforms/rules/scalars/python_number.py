"""Indexing, iterating or reducing a plain tensor gave Python numbers; now it gives 0-d tensors.

Those are wrong as dictionary keys and set members, in `round`, JSON and printing, in swaps (they are views), and in
running totals. `.item()` or `.tolist()` is added, except where a 0-d tensor does just as well, as in `x / x.sum()`
or `if x.max() > 1`. Where the rank is unknown, a small function decides at run time.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import ELEMENT, Sort, Value
from torch_migrate.transforms.facts import Facts, syntax, uses
from torch_migrate.transforms.facts.uses import Use
from torch_migrate.transforms.ruleset.edits import Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import AMBIGUOUS_AFTERWARDS, Report, Rule, assumed, fix, manual

rule = Rule(
    "python-number",
    __doc__,
    example=("correct += pred.eq(target).sum()", "correct += pred.eq(target).sum().item()"),
    errors=(
        r"KeyError: tensor\(",
        r"Object of type '?Tensor'? is not JSON serializable",
        r"type Tensor doesn't define __round__",
    ),
    legacy_only=True,
)

MESSAGE = "this was a Python number, and is now a 0-d tensor"
RANK_DOUBT = "as far as its origin is known, it is a plain tensor of this rank"
_UNBOX = Helper(
    "_unbox",
    '''
def $name(x):
    """One element as a Python number; anything larger as it is."""
    return x.item() if x.dim() == 0 else x
''',
)
_NEED_NUMBERS = frozenset({Use.NUMBER, Use.SHOWN, Use.KEPT})
_ITERATE = frozenset(
    f"{package}.{name}"
    for package, names in {
        "builtins": "list tuple set frozenset sorted enumerate zip sum max min iter reversed map filter dict.fromkeys",
        "collections": "Counter deque",
        "heapq": "nlargest nsmallest",
        "itertools": "chain combinations cycle groupby islice permutations product zip_longest",
        "random": "choice sample",
        "tqdm": "tqdm",
    }.items()
    for name in names.split()
)
_ITERATING_METHODS = ("extend", "update", "subtract", "union", "intersection", "difference", "issubset", "writerow")


def _is_first_of_data(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Subscript)
        and getattr(node.value, "attr", "") == "data"
        and syntax.is_constant(node.slice, 0)
    )


def gets_item(node: ast.AST, facts: Facts) -> bool:
    if not facts.options.enables(rule.name) or facts[node].sort is not Sort.BOXED:
        return False
    asked = uses.uses(node, facts)
    return Use.TENSOR not in asked and bool(asked & _NEED_NUMBERS)


def _makes_scalar(node: ast.AST, facts: Facts) -> bool:
    """It is the reduction or the indexing itself, not a call that passes a result on."""
    if isinstance(node, ast.Subscript):
        return facts[node.value].is_tensor and not facts[node.value].is_scalar and isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.Call):
        name = syntax.method_name(node)
        return facts.callee(node).startswith("torch.") or (
            bool(name) and facts[syntax.receiver(node)].is_tensor and not facts[syntax.receiver(node)].is_scalar
        )
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult)


@rule.on(ast.Call, ast.Subscript, ast.BinOp)
def add_item(node: ast.expr, facts: Facts) -> Report | None:
    variants = facts.variants(node)
    if not any(v.sort is Sort.BOXED or v.is_scalar or v.tags & ELEMENT for v in variants):
        return None
    if _is_first_of_data(node) or not _makes_scalar(node, facts):
        return None
    value, asked = facts[node], uses.uses(node, facts)
    if value.sort is Sort.BOXED and Use.TENSOR not in asked and _is_flag(node, facts):
        message = "this was the number 0 or 1; as a 0-d mask it prints, adds and indexes differently"
        return fix(node, message, None if value.sure else RANK_DOUBT, Replace(node, "int($0)", node))
    if Use.TENSOR in asked or not asked & _NEED_NUMBERS:
        return None
    if value.sort is Sort.BOXED:
        doubt = None if value.sure else RANK_DOUBT
        return fix(node, MESSAGE, doubt, append(node, ".item()"))
    if value.only_wrapped:
        return AMBIGUOUS_AFTERWARDS
    if value.variable is not True and Use.NUMBER in asked:
        return assumed(node, MESSAGE, Use.NUMBER.value, append(node, ".item()"))
    if _may_have_been_number(node, value, asked, facts):
        message = "this was a Python number if it is one element, and is now a 0-d tensor"
        return fix(node, message, None, Replace(node, "${_unbox}($0)", node, _UNBOX))
    if all(_has_no_gradient(variant) for variant in variants) and Use.OPERAND not in asked:
        return assumed(
            node,
            MESSAGE,
            "it is one value with no gradient, and no tensor's method is called on it",
            append(node, ".item()"),
        )
    return None


def _is_flag(node: ast.expr, facts: Facts) -> bool:
    """One element of a mask or of bytes, used as more than a truth value."""
    parent = facts.parents[node]
    if isinstance(node, ast.Subscript):
        source = node.value
    elif isinstance(node, ast.Call) and syntax.method_name(node) in ("max", "min") and not facts.callee(node):
        source = syntax.receiver(node)
    else:
        return False
    is_test = node is getattr(parent, "test", None) or isinstance(parent, ast.Compare | ast.BoolOp | ast.UnaryOp)
    is_converted = facts.callee(parent) in ("builtins.int", "builtins.bool", "builtins.float")
    return facts[source].dtype in ("bool", "uint8") and not is_test and not is_converted


def _may_have_been_number(node: ast.AST, value: Value, asked: set[Use], facts: Facts) -> bool:
    """It is taken from a plain tensor of unknown rank, and is an id or is printed. A dataset's items are collated."""
    if (
        not value.tags & ELEMENT
        or value.variable is not False
        or Use.OPERAND in asked
        or not isinstance(node, ast.Subscript)
    ):
        return False
    user = facts.parents[node]
    if isinstance(user, ast.Call) and ast.unparse(user.func).startswith(_UNBOX.name):
        return False
    return (value.dtype == "long" or Use.SHOWN in asked) and getattr(facts.scope(node), "name", "") != "__getitem__"


def _has_no_gradient(value: Value) -> bool:
    return value.sort is Sort.BOXED or (value.is_scalar and value.variable is None and value.history is False)


def _iterated(node: ast.AST, facts: Facts) -> list[ast.expr]:
    if isinstance(node, ast.For | ast.comprehension):
        return [node.iter]
    if isinstance(node, ast.Assign):
        return [node.value] if isinstance(node.targets[0], ast.Tuple | ast.List) else []
    if isinstance(node, ast.Starred):
        return [node.value] if isinstance(node.ctx, ast.Load) else []
    if isinstance(node, ast.YieldFrom):
        return [node.value]
    assert isinstance(node, ast.Call)
    name = facts.callee(node)
    if name in ("builtins.max", "builtins.min", "builtins.sum"):
        return node.args if len(node.args) == 1 else []
    if name in _ITERATE:
        return node.args
    owner = facts[syntax.receiver(node)]  # A meter's `update` takes its argument whole.
    is_builtin = owner.sort in (Sort.SEQUENCE, Sort.MAPPING) or (
        syntax.method_name(node) in ("extend", "writerow") and not owner.refs
    )
    return node.args if is_builtin else []


@rule.on(ast.For, ast.comprehension, ast.Assign, ast.Starred, ast.YieldFrom)
@rule.on_call(*_ITERATE)
@rule.on_method(*_ITERATING_METHODS)
def add_tolist(node: ast.AST, facts: Facts) -> Iterator[Report]:
    for source in _iterated(node, facts):
        value = facts[source]
        message = "iterating over this gave Python numbers, and now gives 0-d tensors"
        if not value.is_tensor or value.variable is True and not (value.only_wrapped and value.rank == 1):
            continue
        as_list = ".byte().tolist()" if value.is_mask else ".tolist()"
        if value.only_wrapped:
            yield AMBIGUOUS_AFTERWARDS
        elif value.rank == 1 and value.variable is False:
            doubt = None if value.sure else "as far as its origin is known, it is a plain vector"
            yield fix(source, message, doubt, append(source, as_list))
        elif value.rank in (None, 1) and _items_are_numbers(source, facts):
            yield assumed(source, message, "its items are used as keys or as Python numbers", append(source, as_list))


def _items_are_numbers(source: ast.expr, facts: Facts) -> bool:
    """Follow it through `zip` and `enumerate` to the loop's variable, and see how that is used."""
    user, path = facts.parents[source], []
    if facts.callee(user) in ("builtins.set", "builtins.sorted", "collections.Counter"):
        return True
    while isinstance(user, ast.Call) and facts.callee(user) in ("builtins.zip", "builtins.enumerate"):
        path.append(1 if facts.callee(user).endswith("enumerate") else user.args.index(source))
        source, user = user, facts.parents[user]
    if not isinstance(user, ast.For | ast.comprehension):
        return False
    target = user.target
    for place in reversed(path):
        target = (
            target.elts[place] if isinstance(target, ast.Tuple) and place < len(target.elts) else ast.Constant(None)
        )
    if not isinstance(target, ast.Name):
        return False
    loop = user if isinstance(user, ast.For) else facts.parents[user]
    reads = [m for m in facts.mentions[target.id] if m is not target and loop in facts.ancestors(m)]
    asked = {use for read in reads for use in uses.uses(read, facts)}
    return Use.NUMBER in asked and Use.TENSOR not in asked


@rule.on_call("random.shuffle", "numpy.random.shuffle")
def shuffled(node: ast.Call, facts: Facts) -> Report | None:
    value = facts[node.args[0]] if node.args else None
    if value and value.is_tensor and value.rank == 1 and value.variable is False:
        message = "shuffling swaps elements, which are views now, so some would be lost and others doubled"
        return manual(node, message, "shuffle `x.numpy()`, which shares its memory, or index with `torch.randperm`")
    return None
