"""Indexing, iterating or reducing a plain tensor gave Python numbers; now it gives 0-d tensors.

Those are wrong as dictionary keys and set members, in `round`, JSON and printing, in swaps (they are views), and in
running totals. `.item()` or `.tolist()` is added, except where a 0-d tensor does just as well, as in `x / x.sum()`
or `if x.max() > 1`. Where the rank is unknown, a small function decides at run time.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.values import ELEMENT, Sort, Value
from torch_migrate.transforms.facts import Facts, syntax, tensors, uses
from torch_migrate.transforms.facts.uses import Use
from torch_migrate.transforms.ruleset.edits import Helper, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, fix, manual, safe, unless_sure

rule = Rule(
    "python-number",
    __doc__,
    example=Example(
        "correct += pred.eq(target).sum()",
        "correct += pred.eq(target).sum().item()",
        setup="import torch\npred, target = torch.LongTensor([1, 2]), torch.LongTensor([1, 3])\ncorrect = 0",
    ),
    errors=(
        r"KeyError: tensor\(",
        r"Object of type '?Tensor'? is not JSON serializable",
        r"type Tensor doesn't define __round__",
    ),
    legacy_only=True,
)

MESSAGE = "this was a Python number, and is now a 0-d tensor"
ITERATED = "iterating over this gave Python numbers, and now gives 0-d tensors"
RANK_CLAIM = "it is a plain tensor of this rank"
_UNBOX = Helper(
    "_unbox",
    '''
def $name(x):
    """One element as a Python number; anything larger as it is."""
    return x.item() if x.dim() == 0 else x
''',
)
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


@rule.on(ast.Call, ast.Subscript, ast.BinOp)
def add_item(node: ast.expr, facts: Facts) -> Report | None:
    if not any(value.sort is Sort.BOXED or value.is_scalar or value.tags & ELEMENT for value in facts.variants(node)):
        return None
    if not _makes_scalar(node, facts):
        return None
    asked = uses.uses(node, facts)
    if facts[node].sort is Sort.BOXED:
        return _was_number(node, asked, facts)
    if uses.needs_a_number(asked):
        return _may_have_been_number(node, asked, facts)
    return None


def _makes_scalar(node: ast.AST, facts: Facts) -> bool:
    """It is the reduction or the indexing itself, not a call that passes a result on."""
    if isinstance(node, ast.Subscript):
        if syntax.attribute_name(node.value) == "data" and syntax.is_constant(node.slice, 0):
            return False  # That is for the rule `data-index`.
        return syntax.is_read(node) and _has_dimensions(facts[node.value])
    if isinstance(node, ast.Call):
        if facts.callee(node).startswith("torch."):
            return True
        return bool(syntax.method_name(node)) and _has_dimensions(facts[syntax.receiver(node)])
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult)


def _has_dimensions(value: Value) -> bool:
    return value.is_tensor and not value.is_scalar


def _was_number(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    doubt = unless_sure(facts[node], RANK_CLAIM)
    if Use.TENSOR not in asked and _is_flag(node, facts):
        message = "this was the number 0 or 1; as a 0-d mask it prints, adds and indexes differently"
        return fix(node, message, doubt, Replace(node, "int($0)", node))
    if uses.needs_a_number(asked):
        return fix(node, MESSAGE, doubt, append(node, ".item()"))
    return None


def _is_flag(node: ast.expr, facts: Facts) -> bool:
    """One element of a mask or of bytes, used as more than a truth value."""
    if isinstance(node, ast.Subscript):
        source = node.value
    elif isinstance(node, ast.Call) and syntax.method_name(node) in ("max", "min") and not facts.callee(node):
        source = syntax.receiver(node)
    else:
        return False
    parent = facts.parents[node]
    is_test = syntax.is_test_of(node, parent) or isinstance(parent, ast.Compare | ast.BoolOp | ast.UnaryOp)
    is_converted = facts.callee(parent) in ("builtins.int", "builtins.bool", "builtins.float")
    return tensors.can_mask(facts[source]) and not is_test and not is_converted


def _may_have_been_number(node: ast.expr, asked: set[Use], facts: Facts) -> Report | None:
    value = facts[node]
    if value.only_wrapped:
        return None
    if value.variable is not True and Use.NUMBER in asked:
        return assumed(node, MESSAGE, Use.NUMBER.value, append(node, ".item()"))
    if Use.OPERAND in asked:
        return None
    if _is_id_or_printed(node, asked, facts):
        message = "this was a Python number if it is one element, and is now a 0-d tensor"
        return safe(node, message, Replace(node, "${_unbox}($0)", node, _UNBOX))
    if all(map(_has_no_gradient, facts.variants(node))):
        evidence = "it is one value with no gradient, and no tensor's method is called on it"
        return assumed(node, MESSAGE, evidence, append(node, ".item()"))
    return None


def _is_id_or_printed(node: ast.expr, asked: set[Use], facts: Facts) -> bool:
    """It is taken from a plain tensor of unknown rank, and it would matter if it were one element."""
    value, user = facts[node], facts.parents[node]
    if not isinstance(node, ast.Subscript) or not value.tags & ELEMENT or value.variable is not False:
        return False
    if isinstance(user, ast.Call) and syntax.variable_name(user.func).startswith(_UNBOX.name):
        return False
    if facts.function_name(node) == "__getitem__":
        return False  # A dataset's items are collated.
    return value.dtype == "long" or Use.SHOWN in asked


def _has_no_gradient(value: Value) -> bool:
    return value.sort is Sort.BOXED or (value.is_scalar and value.variable is None and value.history is False)


@rule.on(ast.For, ast.comprehension, ast.Assign, ast.Starred, ast.YieldFrom)
@rule.on_call(*_ITERATE)
@rule.on_method(*_ITERATING_METHODS)
def add_tolist(node: ast.AST, facts: Facts) -> Iterator[Report]:
    for source in _iterated(node, facts):
        if facts[source].is_tensor and (report := _as_list(source, facts)):
            yield report


def _iterated(node: ast.AST, facts: Facts) -> list[ast.expr]:
    """The expressions that this node goes through item by item."""
    match node:
        case ast.Assign([ast.Tuple() | ast.List(), *_]) | ast.Starred(ctx=ast.Load()) | ast.YieldFrom():
            return [node.value]
        case ast.For() | ast.comprehension():
            return [node.iter]
        case ast.Call() if _iterates_over_arguments(node, facts):
            return node.args
    return []


def _iterates_over_arguments(call: ast.Call, facts: Facts) -> bool:
    name = facts.callee(call)
    if name in ("builtins.max", "builtins.min", "builtins.sum"):
        return len(call.args) == 1
    if name in _ITERATE:
        return True
    owner = facts[syntax.receiver(call)]
    if owner.sort in (Sort.SEQUENCE, Sort.MAPPING):
        return True
    # The other names are not distinctive: a meter's `update` takes its argument whole.
    return syntax.method_name(call) in ("extend", "writerow") and not owner.refs


def _as_list(source: ast.expr, facts: Facts) -> Report | None:
    value = facts[source]
    if value.variable is True:
        return None
    edit = append(source, ".byte().tolist()" if value.is_mask else ".tolist()")
    if value.rank == 1 and value.variable is False:
        return fix(source, ITERATED, unless_sure(value, "it is a plain vector"), edit)
    if value.rank in (None, 1) and _items_are_numbers(source, facts):
        return assumed(source, ITERATED, "its items are used as keys or as Python numbers", edit)
    return None


def _items_are_numbers(source: ast.expr, facts: Facts) -> bool:
    """They are hashed or sorted, or the loop's variable is used as only a number can be."""
    if facts.callee(facts.parents[source]) in ("builtins.set", "builtins.sorted", "collections.Counter"):
        return True
    target = _loop_target(source, facts)
    if not isinstance(target, ast.Name):
        return False
    loop = next(outer for outer in facts.ancestors(target) if isinstance(outer, ast.For | ast.comprehension))
    body = loop if isinstance(loop, ast.For) else facts.parents[loop]
    asked: set[Use] = set()
    for mention in facts.mentions[target.id]:
        if mention is not target and body in facts.ancestors(mention):
            asked |= uses.uses(mention, facts)
    return Use.NUMBER in asked and Use.TENSOR not in asked


def _loop_target(source: ast.expr, facts: Facts) -> ast.expr | None:
    """What gets each of its items, directly or through `zip` and `enumerate`."""
    user = facts.parents[source]
    if isinstance(user, ast.For | ast.comprehension):
        return user.target
    if not isinstance(user, ast.Call) or facts.callee(user) not in ("builtins.zip", "builtins.enumerate"):
        return None
    position = 1 if facts.callee(user) == "builtins.enumerate" else user.args.index(source)
    targets = _loop_target(user, facts)
    if isinstance(targets, ast.Tuple) and position < len(targets.elts):
        return targets.elts[position]
    return None


@rule.on_call("random.shuffle", "numpy.random.shuffle")
def shuffled(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args:
        return None
    value = facts[node.args[0]]
    if not value.is_tensor or value.rank != 1 or value.variable is not False:
        return None
    message = "shuffling swaps elements, which are views now, so some would be lost and others doubled"
    return manual(node, message, "shuffle `x.numpy()`, which shares its memory, or index with `torch.randperm`")
