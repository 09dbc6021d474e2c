"""`torch.rfft`, `irfft`, `ifft` and the function `torch.fft` are gone, and `stft` gives complex numbers.

They worked on real tensors whose last dimension held (real, imaginary) pairs. A small function keeps that layout on
top of the `torch.fft` module, so the code around it need not change.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, operations, syntax
from torch_migrate.transforms.ruleset import renames, templates
from torch_migrate.transforms.ruleset.edits import Arguments, Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, fix, manual, safe, unless_proved

rule = Rule(
    "fourier",
    __doc__,
    example=Example(
        "spectrum = torch.rfft(image, 2)", "spectrum = _rfft(image, 2)", setup="import torch", release=(1, 0)
    ),
    errors=(
        r"(module 'torch'|'Tensor' object) has no attribute '(i?r?fft)'",
        r"torch\.fft\(.*\n(.*\n)?.*'module' object is not callable",
        r"stft requires the return_complex parameter",
    ),
)

RFFT = Helper(
    "_rfft",
    '''
def $name(input, signal_ndim, normalized=False, onesided=True):
    """The transform of a real signal, as (real, imaginary) pairs."""
    transform = ${torch.fft.rfftn} if onesided else ${torch.fft.fftn}
    dims = tuple(range(-signal_ndim, 0))
    return ${torch.view_as_real}(transform(input, dim=dims, norm="ortho" if normalized else None))
''',
)
IRFFT = Helper(
    "_irfft",
    '''
def $name(input, signal_ndim, normalized=False, onesided=True, signal_sizes=()):
    """The real signal of a transform that is given as (real, imaginary) pairs."""
    spectrum = ${torch.view_as_complex}(input.contiguous())
    sizes = tuple(signal_sizes or ()) or (None if onesided else spectrum.shape[-signal_ndim:])
    dims = tuple(range(-signal_ndim, 0))
    return ${torch.fft.irfftn}(spectrum, s=sizes, dim=dims, norm="ortho" if normalized else None)
''',
)
_COMPLEX = '''
def $name(input, signal_ndim, normalized=False):
    """`%s` from and to (real, imaginary) pairs."""
    signal = ${torch.view_as_complex}(input.contiguous())
    dims = tuple(range(-signal_ndim, 0))
    return ${torch.view_as_real}(${torch.fft.%s}(signal, dim=dims, norm="ortho" if normalized else None))
'''
FFT = Helper("_fft", _COMPLEX % ("fftn", "fftn"))
IFFT = Helper("_ifft", _COMPLEX % ("ifftn", "ifftn"))
HELPERS = {"rfft": RFFT, "irfft": IRFFT, "fft": FFT, "ifft": IFFT}
COMPLEX_SINCE = (1, 8)
RETURN_COMPLEX_AT = 9
MESSAGE = "this function has given way to the `torch.fft` module, which works on complex tensors"


@rule.on_name(*(f"torch.{name}" for name in HELPERS))
def function(node: ast.AST, facts: Facts) -> Report | None:
    name = facts.name(node).removeprefix("torch.")
    if name == "fft" and not flow.is_callee(node, facts):
        return None  # It is also today's module.
    edit = renames.inlining(node, facts, HELPERS[name])
    if edit is None:
        return None
    return safe(node, MESSAGE, edit)


@rule.on_method(*HELPERS)
def method(node: ast.Call, facts: Facts) -> Report | None:
    if not operations.is_shared_method_of_tensor(node, facts):
        return None
    if syntax.has_stars(node):
        return manual(node, MESSAGE, "call it as `torch.rfft(x, ...)` or the like, and run again")
    helper = HELPERS[syntax.method_name(node)]
    call = templates.call(helper, *operations.operands(node, facts), **templates.keywords_of(node))
    doubt = unless_proved(facts[syntax.receiver(node)], "it is a tensor")
    return fix(node, MESSAGE, doubt, templates.replace(node, call))


@rule.on_call("torch.stft")
def stft(node: ast.Call, facts: Facts) -> Report | None:
    signal = syntax.argument(node, 0, "input")
    if signal is None or syntax.has_stars(node) or syntax.argument(node, RETURN_COMPLEX_AT, "return_complex"):
        return None
    is_real = facts[signal].is_proved and facts[signal].dtype in ("float", "double")
    if facts.era.release >= COMPLEX_SINCE and not is_real:
        return None  # It may be complex, and then the call is right.
    edits = Arguments(node, add=["return_complex=True"]), Replace(node, "${torch.view_as_real}($0)", node)
    return safe(node, "`stft` gave (real, imaginary) pairs", *edits)
