"""`torch.rfft`, `irfft`, `ifft` and the function `torch.fft` are gone, and `stft` gives complex numbers.

They worked on real tensors whose last dimension held (real, imaginary) pairs. A small function keeps that layout on
top of the `torch.fft` module, so the code around it need not change.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.rules.api import old_functions
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, safe

rule = Rule(
    "fourier",
    __doc__,
    example=("spectrum = torch.rfft(image, 2)", "spectrum = _rfft(image, 2)"),
    errors=(
        r"(module 'torch'|'Tensor' object) has no attribute '(i?r?fft)'",
        r"torch\.fft\(.*\n(.*\n)?.*'module' object is not callable",
        r"stft requires the return_complex parameter",
    ),
)

HELPERS = {
    "rfft": old_functions.RFFT,
    "irfft": old_functions.IRFFT,
    "fft": old_functions.FFT,
    "ifft": old_functions.IFFT,
}
COMPLEX_SINCE = (1, 8)
MESSAGE = "this function has given way to the `torch.fft` module, which works on complex tensors"


@rule.on_name(*(f"torch.{name}" for name in HELPERS))
def function(node: ast.AST, facts: Facts) -> Report | None:
    name = facts.name(node).removeprefix("torch.")
    if name == "fft" and not flow.is_callee(node, facts):
        return None
    edit = renames.inlining(node, facts, HELPERS[name])
    return safe(node, MESSAGE, edit) if edit else None


@rule.on_method(*HELPERS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    if not operations.is_tensor_method(node, facts):
        return None
    if syntax.has_stars(node):
        return manual(node, MESSAGE, "call it as `torch.rfft(x, ...)` or the like, and run again")
    operands = operations.operands(node, facts)
    names = [""] * len(operands) + [f"{keyword.arg}=" for keyword in node.keywords]
    holes = ", ".join(f"{name}${at + 1}" for at, name in enumerate(names))
    helper = Code("$0", HELPERS[syntax.method_name(node)])
    return safe(node, MESSAGE, Replace(node, f"$0({holes})", helper, *operands, *(k.value for k in node.keywords)))


@rule.on_call("torch.stft")
def stft(node: ast.Call, facts: Facts) -> Report | None:
    signal = syntax.argument(node, 0, "input")
    if signal is None or syntax.has_stars(node) or syntax.argument(node, 9, "return_complex"):
        return None
    if facts.era.release >= COMPLEX_SINCE and not (facts[signal].sure and facts[signal].dtype in ("float", "double")):
        return None  # It may be complex, and then the call is right.
    edits = Arguments(node, add=["return_complex=True"]), Replace(node, "${torch.view_as_real}($0)", node)
    return safe(node, "`stft` gave (real, imaginary) pairs", *edits)
