"""What code shows about a tensor by what it does with it, and the other things that the interpreter asks of torch.

Each `after_` function says what a variable holds afterwards. None is no news.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping

from torch_migrate.transforms.domain import dtypes, shapes
from torch_migrate.transforms.domain.classes import VARIABLE
from torch_migrate.transforms.domain.objects import Call, Function
from torch_migrate.transforms.domain.traits import Trait
from torch_migrate.transforms.domain.values import (
    BOOL,
    FOREIGN,
    MAYBE_TENSOR,
    POSSIBLE,
    UNKNOWN,
    VERSION,
    Sort,
    Value,
    Volatility,
    When,
    as_tensor,
)
from torch_migrate.transforms.models.library import TypeTest
from torch_migrate.transforms.models.protocol import Context
from torch_migrate.transforms.models.torch import operations
from torch_migrate.transforms.project import version_checks

_ONLY_ON_TENSORS = operations.HAVING[Trait.ONLY_ON_TENSORS]
_BECOME_RESULT = operations.HAVING[Trait.BECOMES_RESULT]
_NO_GRAD = frozenset({"torch.no_grad", "torch.set_grad_enabled", "torch.inference_mode", "torch.autograd.no_grad"})


def shows_tensor(context: Context, receiver: Value, name: str, call: Call) -> bool:
    """Calling this method shows that an unknown value is a tensor."""
    came_from_torch = receiver.variable is not None or bool(receiver.tags & MAYBE_TENSOR)
    if not came_from_torch and not context.module.mentions_torch:
        return False
    if name == "backward":
        return True
    if name in _ONLY_ON_TENSORS or name == "size":  # An array's `size` is not called.
        return came_from_torch or not context.classes_with_method(name)
    if name == "view":  # An array's takes a dtype.
        return len(call.args) > 1 or call.starred or call.value(0).is_number
    if "dim" in call.keywords or "keepdim" in call.keywords:  # NumPy has `axis` and `keepdims`.
        return True
    is_shared = name in ("cuda", "to", "split", "sort")  # Layers, strings and lists have these too.
    return came_from_torch and name in operations.FUNCTIONS and not is_shared


def before_method(context: Context, receiver: Value, name: str, call: Call) -> Value | None:
    """What an unknown value must have been, since this method was called on it."""
    if receiver.sort in (Sort.UNKNOWN, Sort.MIXED) and shows_tensor(context, receiver, name, call):
        return as_tensor(receiver._replace(tags=receiver.tags | context.suspicions([receiver])))
    return None


def after_method(receiver: Value, name: str, call: Call, result: Value) -> Value | None:
    if not receiver.is_tensor:
        return None
    if name == "backward" and not call.args and receiver.shape is None:  # Only a scalar needs no gradient given.
        return receiver._replace(shape=(), variable=True, history=True)
    if name in _BECOME_RESULT and result.is_tensor:
        return result
    if name.endswith("_") and result.tags & ~receiver.tags:
        return receiver._replace(tags=result.tags)
    return None


def after_setting_attribute(owner: Value, target: ast.Attribute, value: Value) -> Value | None:
    if target.attr == "volatile" and owner.may_be_tensor and value.truth is not None:
        volatile = Volatility(When.ALWAYS, (target,)) if value.truth else None
        return owner._replace(volatile=volatile, history=False)
    if target.attr == "requires_grad" and owner.is_tensor and value.truth is not False:
        return owner._replace(history=True, variable=True)
    return None


def unpacked(context: Context, packed: Value, element: Value) -> Value:
    """An argument of `f(*packed)`. The rule `one-element` gives those of a Variable their one dimension back."""
    is_restored = context.legacy and packed.is_tensor and packed.variable and packed.evidence > POSSIBLE
    return element._replace(shape=(1,)) if is_restored and element.is_scalar else element


def after_setting_item(owner: Value, value: Value) -> Value | None:
    if owner.is_tensor and value.history:
        return owner._replace(history=True)
    return None


def after_unpacking(owner: Value, attribute: str, count: int) -> Value | None:
    """`batch, steps = x.size()` shows the rank of x."""
    if attribute in ("size", "shape") and owner.is_tensor and owner.shape is None:
        return owner._replace(shape=shapes.of_rank(count))
    return None


def type_test(context: Context, variable: ast.Name, value: Value, types: list[object]) -> TypeTest | None:
    if len(types) != 1 or not isinstance(types[0], str):
        return None
    tested = types[0]
    if tested in (VARIABLE, "torch.Tensor"):
        return _tensor_test(context, value, for_variable=tested == VARIABLE)
    if tested.startswith("torch.nn.") and tested != "torch.nn.Parameter":
        return TypeTest(None, if_true=context.make(tested, Call.of(), variable))
    if dtypes.TYPE_NAME.fullmatch(tested) and not value.is_tensor:
        return TypeTest(None, if_true=Value(Sort.TENSOR))
    return None


def _tensor_test(context: Context, value: Value, for_variable: bool) -> TypeTest:
    """In 0.3 a Variable was not a Tensor. Since then, either test passes for both."""
    variable = for_variable if context.legacy else None
    if not value.is_tensor:
        tensor = Value(
            Sort.TENSOR, variable=variable, tags=value.tags & ~(MAYBE_TENSOR | FOREIGN), volatile=value.volatile
        )
        return TypeTest(None if value.is_unknown else False, if_true=tensor, if_false=value)
    if_true = value._replace(variable=variable)
    if not context.legacy:
        return TypeTest(True, if_true=if_true, if_false=value)
    outcome = None if value.variable is None else value.variable == for_variable
    return TypeTest(outcome, if_true=if_true, if_false=value._replace(variable=not for_variable))


def version_test(comparison: ast.Compare, values: Mapping[ast.AST, Value]) -> Value | None:
    """`torch.__version__ >= "0.4"`, with the answer that 0.3 gave. `values` has those of the comparison's parts."""
    answer = version_checks.answer_on_legacy(comparison)
    if answer is None:
        return None
    if any(values.get(part, UNKNOWN).refs == ("torch.__version__",) for part in ast.walk(comparison.left)):
        return BOOL._replace(const=answer, tags=VERSION)
    return None


def version_prefix(receiver: Value, call: Call) -> Value | None:
    """`torch.__version__.startswith("0.3")`, likewise."""
    prefix = call.value(0).text
    if receiver.refs != ("torch.__version__",) or prefix is None:
        return None
    return BOOL._replace(const="0.3.1".startswith(prefix), tags=VERSION)


def disables_grad(callee: Value) -> bool:
    """It is `torch.no_grad` or the like, or a function of the project that returns that."""
    return any(ref in _NO_GRAD or _mentions_no_grad(ref) for ref in callee.refs)


def _mentions_no_grad(ref: object) -> bool:
    if not isinstance(ref, Function):
        return False
    return any(isinstance(node, ast.Attribute) and node.attr == "no_grad" for node in ast.walk(ref.node))
