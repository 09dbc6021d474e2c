"""What the code asks of a value that may be a Python number or a 0-d tensor."""

from __future__ import annotations

import ast
import enum
import re

from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import ELEMENT, MAYBE_PLAIN, Sort, Value
from torch_migrate.transforms.facts import Facts, flow, operations, parameters, syntax, words


class Use(enum.Enum):
    TENSOR = "a tensor's method is called on it, or it is indexed"
    NUMBER = "it is used as a key, rounded or tested as a Python number"
    SHOWN = "it is printed"
    CONVERTED = "it is formatted, converted or compared as one number"
    OPERAND = "it meets a tensor"
    KEPT = "it is stored, returned or passed on"


# A value is followed through this many assignments. Each counts as KEPT, so stopping early errs towards a number.
_MOST_VARIABLES = 3
# A size is seldom more arithmetic than this away from its use. Further away, the rule that asks leaves it to a person.
_MOST_OPERATIONS = 4

_WANT_NUMBERS = frozenset(
    {
        "builtins.round",
        "builtins.isinstance",
        "builtins.hash",
        "builtins.chr",
        "builtins.type",
        "torch.is_tensor",
        "json.dumps",
        "json.dump",
    }
)
_CONTAINERS = frozenset(f"builtins.{name}" for name in ("list", "tuple", "dict", "str"))  # Neither is one of these.
_ASK_TYPE = frozenset({"builtins.isinstance", "builtins.type", "torch.is_tensor"})
_TAKE_APART = frozenset(f"builtins.{name}" for name in ("len", "list", "tuple", "set", "sorted", "enumerate", "zip"))
_SHOW = frozenset({"builtins.print", "builtins.str", "builtins.repr"})
_CONVERT = frozenset({"builtins.float", "builtins.int", "builtins.bool", "builtins.range", "builtins.format"})
_CHOOSE = frozenset({"builtins.max", "builtins.min"})
_LOOK_UP = frozenset({"get", "add", "index", "setdefault", "count"})  # Methods of dicts, sets and lists.
_CONCATENATE = frozenset({"torch.cat", "torch.stack", "torch.hstack"})
_PERCENT_CODE = re.compile(r"%(?:\([^)]*\))?[-+ #0]*[\d*]*(?:\.[\d*]+)?([a-zA-Z%])")
_LOSS_WORDS = frozenset(
    "loss losses cost costs err errs error errors criterion crit acc accuracy penalty kl kld nll perplexity".split()
)
_TAKE_INTEGERS = re.compile(
    r"builtins\.range|numpy\.(zeros|ones|empty|reshape)|torch\.(zeros|ones|randn?|(cuda\.)?\w*Tensor)"
    r"|torch\.nn\.(Linear|Conv\w+|BatchNorm\w+|Embedding|LSTM\w*|GRU\w*|RNN\w*|\w+Pool\dd)"
)


def uses(node: ast.AST, facts: Facts, variables: int = 0) -> set[Use]:
    """All that is asked of it. `variables` counts the assignments that were followed to get here."""
    parent = facts.parents.get(node)
    if isinstance(parent, ast.Attribute) or (isinstance(parent, ast.Subscript) and node is parent.value):
        return {Use.TENSOR}
    if target := flow.bound_to(node, facts):
        return {Use.KEPT} | _of_variable(target, facts, variables + 1)
    if isinstance(parent, ast.For | ast.comprehension) and node is parent.iter:
        return {Use.TENSOR}
    if syntax.is_test_of(node, parent):
        return {Use.CONVERTED}
    match parent:
        case ast.BinOp():
            return _as_operand(node, parent, facts, variables)
        case ast.Compare():
            return _as_compared(node, parent, facts, variables)
        case ast.Call():
            return _as_argument(node, parent, facts, variables)
        case ast.keyword() if isinstance(call := facts.parents[parent], ast.Call):
            return _as_argument(node, call, facts, variables)
        case ast.Subscript():
            return {_as_index(parent, facts)}
        case ast.Tuple() | ast.List() | ast.ListComp() | ast.GeneratorExp():
            return {_as_item(node, parent, facts)}
        case ast.Slice() | ast.FormattedValue() | ast.Expr() | ast.UnaryOp(ast.Not()):
            return {Use.CONVERTED}
        case ast.UnaryOp() | ast.BoolOp() | ast.IfExp():
            return uses(parent, facts, variables)
        case ast.AugAssign() if node is parent.value:
            return _as_increment(node, parent.target, facts, variables)
        case ast.Assign() if all(_is_part_of_tensor(target, facts) for target in parent.targets):
            return {Use.OPERAND}
    return {Use.NUMBER if _is_hashed(node, parent) else Use.KEPT}


def _of_variable(target: ast.Name, facts: Facts, variables: int) -> set[Use]:
    if variables >= _MOST_VARIABLES:
        return set()
    return {use for read in flow.reads(target, facts) for use in uses(read, facts, variables)}


def _is_part_of_tensor(target: ast.expr, facts: Facts) -> bool:
    return isinstance(target, ast.Subscript) and facts[target.value].is_tensor


def _is_hashed(node: ast.AST, parent: ast.AST | None) -> bool:
    if isinstance(parent, ast.Dict):
        return node in parent.keys
    if isinstance(parent, ast.DictComp):
        return node is parent.key
    return isinstance(parent, ast.Set | ast.SetComp)


def _as_index(indexing: ast.Subscript, facts: Facts) -> Use:
    container = facts[indexing.value]
    if container.sort is Sort.MAPPING:
        return Use.NUMBER
    if container.is_unknown or container.sort is Sort.OBJECT:
        return Use.KEPT
    return Use.CONVERTED


def _as_increment(node: ast.AST, target: ast.expr, facts: Facts, variables: int) -> set[Use]:
    total = facts[target.value if isinstance(target, ast.Subscript) else target]
    # A total that is one number, with no sign of a Variable, may be a tensor only through what is added here.
    is_one_number = (total.is_scalar or total.tags & ELEMENT) and not total.variable
    if total.is_tensor and (not is_one_number or isinstance(target, ast.Subscript)):
        # An element of the very tensor that is being changed would change with it.
        return {Use.KEPT if isinstance(node, ast.Subscript) else Use.OPERAND}
    if isinstance(target, ast.Name):
        return {Use.KEPT} | _of_variable(target, facts, variables + 1)
    return {Use.KEPT}


def _was_tensor(value: Value) -> bool:
    """It was one in 0.3 too, as far as is known."""
    return value.is_tensor and not value.tags & ELEMENT and not (value.is_scalar and value.may_be(MAYBE_PLAIN))


def _as_operand(node: ast.AST, operation: ast.BinOp, facts: Facts, variables: int) -> set[Use]:
    other = facts[operation.right if node is operation.left else operation.left]
    if isinstance(operation.op, ast.Mod) and other.sort is Sort.TEXT:
        return {_as_formatted(operation, 0)}
    if _was_tensor(other):
        return {Use.OPERAND}
    # With these, a 0-d tensor and a number give different results.
    if other.sort in (Sort.ARRAY, Sort.SEQUENCE) or facts[node].dtype == "bool":
        return {Use.KEPT}
    if isinstance(operation.op, ast.FloorDiv):
        return {Use.KEPT}
    return uses(operation, facts, variables)


def _as_formatted(operation: ast.BinOp, position: int) -> Use:
    """`%d` and `%f` make a number of a 0-d tensor; `%s` shows it as a tensor."""
    match operation.left:
        case ast.Constant(str(text)):
            codes = [code for code in _PERCENT_CODE.findall(text) if code != "%"]
            if position < len(codes) and codes[position] in "dfeEgGi":
                return Use.CONVERTED
    return Use.SHOWN


def _as_compared(node: ast.AST, comparison: ast.Compare, facts: Facts, variables: int) -> set[Use]:
    others = [facts[side] for side in (comparison.left, *comparison.comparators) if side is not node]
    if isinstance(comparison.ops[0], ast.In | ast.NotIn):
        return {Use.NUMBER if node is comparison.left else Use.TENSOR}
    if isinstance(comparison.ops[0], ast.Is | ast.IsNot):
        return {Use.CONVERTED if others[0].sort is Sort.NONE else Use.NUMBER}
    if any(map(_was_tensor, others)):
        return {Use.OPERAND}
    return uses(comparison, facts, variables) - {Use.TENSOR}


def _as_item(node: ast.AST, sequence: ast.expr, facts: Facts) -> Use:
    outer = facts.parents[sequence]
    if isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Mod) and isinstance(sequence, ast.Tuple):
        return _as_formatted(outer, next(at for at, item in enumerate(sequence.elts) if item is node))
    if isinstance(outer, ast.Subscript) and sequence is outer.slice:
        return Use.CONVERTED if facts[outer.value].sort in (Sort.TENSOR, Sort.ARRAY) else Use.KEPT
    return Use.TENSOR if facts.callee(outer) in _CONCATENATE else Use.KEPT


def _as_argument(node: ast.AST, call: ast.Call, facts: Facts, variables: int) -> set[Use]:
    name = facts.callee(call)
    gives_it_back = name == "builtins.abs" or (name in _CHOOSE and len(call.args) > 1)
    if gives_it_back:
        return uses(call, facts, variables)
    return {_asked_by_callee(node, call, facts)}


def _asked_by_callee(node: ast.AST, call: ast.Call, facts: Facts) -> Use:
    name, method = facts.callee(call), syntax.method_name(call)
    is_first = bool(call.args) and call.args[0] is node
    if name == "builtins.isinstance" and all(facts.name(each) in _CONTAINERS for each in syntax.parts(call.args[-1])):
        return Use.CONVERTED
    if name in _WANT_NUMBERS:
        return Use.NUMBER
    if name in _SHOW:
        return Use.SHOWN
    if name in _CONVERT or name.startswith("math.") or (method == "format" and not name):
        return Use.CONVERTED
    if facts[node].sort is not Sort.BOXED and parameters.is_taken_apart(node, call, facts):
        return Use.TENSOR
    if name in _TAKE_APART or (is_first and _takes_tensor(name)):
        return Use.TENSOR
    if method:
        owner = facts[syntax.receiver(call)]
        if owner.is_tensor:
            may_change_with_it = syntax.is_in_place(method) and isinstance(node, ast.Subscript)
            return Use.KEPT if may_change_with_it else Use.OPERAND
        if is_first and method in _LOOK_UP and owner.sort in (Sort.MAPPING, Sort.SEQUENCE):
            return Use.NUMBER
    if facts.is_a(call.func, "torch.nn.") and facts[node].sort is not Sort.BOXED:
        return Use.TENSOR
    return Use.KEPT


def _takes_tensor(function: str) -> bool:
    if function.startswith(("torch.nn.functional.", "torch.autograd.", "torch.atleast")):
        return True
    return function.startswith("torch.") and operations.is_modelled(function.removeprefix("torch."))


def direct_use(node: ast.expr, facts: Facts) -> Use | None:
    """NUMBER or SHOWN, if the very call, index or format that holds it asks that."""
    user = facts.parents[node]
    is_passed_on = isinstance(user, ast.Call) and facts.callee(user) in (*_CHOOSE, "builtins.abs")
    is_formatted = isinstance(user, ast.BinOp) and facts[user.left].sort is Sort.TEXT
    if is_passed_on or not (is_formatted or isinstance(user, ast.Call | ast.Subscript | ast.Tuple | ast.Dict)):
        return None
    if flow.bound_to(node, facts) or facts.callee(user) in _ASK_TYPE:
        return None
    return next(iter(uses(node, facts) & {Use.NUMBER, Use.SHOWN}), None)


def is_made_a_float(node: ast.expr, facts: Facts) -> bool:
    """By `float`, a function of `math`, or `%f`."""
    user = facts.parents[node]
    if facts.callee(user) == "builtins.float" or facts.callee(user).startswith("math."):
        return True
    operation = facts.parents[user] if isinstance(user, ast.Tuple) else user
    if not isinstance(operation, ast.BinOp) or not isinstance(operation.op, ast.Mod):
        return False
    fillers = syntax.parts(operation.right)
    return node in fillers and _as_formatted(operation, fillers.index(node)) is Use.CONVERTED


def needs_a_number(asked: set[Use]) -> bool:
    """For these uses a Python number will do, and a 0-d tensor will not."""
    return Use.TENSOR not in asked and not asked.isdisjoint((Use.NUMBER, Use.SHOWN, Use.KEPT))


def ends_as_one_number(node: ast.AST, facts: Facts) -> bool:
    """It is used as only a number can be, or is made a fraction that is then formatted or converted."""
    asked, user = uses(node, facts), facts.parents[node]
    is_divided = isinstance(user, ast.BinOp) and isinstance(user.op, ast.Div)
    return Use.TENSOR not in asked and (Use.NUMBER in asked or (is_divided and Use.CONVERTED in asked))


def is_named_like_a_loss(node: ast.expr) -> bool:
    """Weak evidence, for use only where a wrong guess would raise."""
    names = (syntax.last_name(part) for part in ast.walk(node))
    keys = (syntax.string(part.slice) for part in syntax.find(ast.Subscript, node))
    return any(words.words_of(name) & _LOSS_WORDS for name in (*names, *keys))


def is_collected(node: ast.AST, facts: Facts) -> bool:
    """It is added to a running total, or appended to a list that is not seen to be joined into a tensor."""
    for use in flow.aliases(node, facts):
        user = facts.parents[use]
        if isinstance(user, ast.AugAssign) and use is user.value:
            return not facts[user.target].is_tensor or bool(facts[user.target].tags & ELEMENT)
        if isinstance(user, ast.Call) and syntax.method_name(user) == "append":
            return not _is_joined(syntax.receiver(user), facts)
    return False


def _is_joined(listing: ast.expr, facts: Facts) -> bool:
    mentions = facts.mentions.get(syntax.variable_name(listing), [])
    return any(facts.callee(facts.parents[mention]) in _CONCATENATE for mention in mentions)


def sign_of_a_number(node: ast.AST, facts: Facts) -> str | None:
    """Evidence that this was a Python number and not a row."""
    statement, asked = facts.statement(node), uses(node, facts)
    for use in (Use.NUMBER, Use.CONVERTED):
        if use in asked:
            return str(use.value)
    if isinstance(statement, ast.AugAssign) and facts[statement.target].is_number:
        return "it is added to a Python number"
    if flow.is_index(node, facts):
        return "it is used as an index"
    return None


def must_be_integer(node: ast.AST, facts: Facts, steps: int = 0) -> bool:
    """It is used as a size, a count or an index, or is part of a sum or product that is."""
    for use in flow.aliases(node, facts):
        parent = facts.parents[use]
        if isinstance(parent, ast.Tuple | ast.keyword):
            use, parent = parent, facts.parents[parent]
        if isinstance(parent, ast.Slice) or (isinstance(parent, ast.Subscript) and use is parent.slice):
            return True
        if _TAKE_INTEGERS.fullmatch(facts.callee(parent)):
            return True
        if syntax.method_name(parent) in operations.having(Trait.TAKES_SIZES):
            return True
        is_arithmetic = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub | ast.Mult | ast.Div)
        if is_arithmetic and steps < _MOST_OPERATIONS and must_be_integer(parent, facts, steps + 1):
            return True
    return False
