"""Record training: the value behind each backward, the gradients that it left, and the parameters after each step."""

import functools
import math
import numbers
import threading
from typing import Any, Callable, NamedTuple, Optional

import numpy as np
import torch

from torch_migrate.verify.worker import naming, snapshot, tensors
from torch_migrate.verify.worker.recorder import Recorder


class Detail(NamedTuple):
    steps: float  # Past this many, only the losses are recorded.
    limits: snapshot.Limits


OF_SCRIPT = Detail(math.inf, snapshot.FULL)
OF_TEST = Detail(5, snapshot.Limits(whole=256, blocks=32))  # A suite trains hundreds of models.
OF_WATCHING = Detail(-1, OF_TEST.limits)  # Such a run is compared with nothing.
NUDGE = 4  # Units in the last place.


def watch_backward(recorder: Recorder, detail: Detail, steps: Optional[int], stop: Callable[[], None]) -> None:
    """`stop` is called just before backward number `steps` + 1, so the last update is seen too."""
    original: Any = torch.autograd.backward
    inside = threading.local()

    @functools.wraps(original)
    def backward(*args: Any, **named: Any) -> Any:
        if recorder.forked:
            recorder.emit("forked backward")
        if getattr(inside, "backward", False) or recorder.forked:
            return original(*args, **named)
        if steps is not None and recorder.backwards >= steps:
            stop()
        roots = args[0] if args else named.get("tensors", named.get("variables"))
        if not isinstance(roots, (list, tuple)):
            roots = [roots]
        values = [snapshot.of_tensor(root, detail.limits) for root in roots if tensors.is_tensor(root)]
        inside.backward = True
        try:
            result = original(*args, **named)
        finally:
            inside.backward = False
        recorder.backwards += 1
        recorder.emit("backward", values=values)
        if recorder.backwards > detail.steps:
            return result
        gradients = [
            {"names": names, "value": snapshot.of_tensor(tensors.gradient_of(tensor), detail.limits)}
            for tensor, names in naming.reachable(recorder).values()
        ]
        recorder.emit("gradients", tensors=gradients)
        return result

    torch.autograd.backward = backward


def _nudge(parameter: Any, noise: Any) -> None:
    """Change its last bits, as another way of rounding would."""
    array = tensors.to_array(parameter)
    if array.dtype.kind == "f":
        factors = 1 + float(np.finfo(array.dtype).eps) * noise.randint(-NUDGE, NUDGE + 1, array.shape)
        with tensors.unobserved():
            tensors.unwrap(parameter).data.copy_(torch.from_numpy(np.asarray(array * factors)))


def watch_optimizers(recorder: Recorder, detail: Detail, is_nudged: bool) -> None:
    """Each class is hooked when it is first used, which takes in the user's own."""
    base: Any = torch.optim.Optimizer
    construct = base.__init__
    inside = threading.local()
    noise = np.random.RandomState(0)

    def record(optimizer: Any) -> None:
        named = naming.reachable(recorder)
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        values = [
            {"names": named.get(id(p), (p, []))[1], "value": snapshot.of_tensor(p, detail.limits)} for p in parameters
        ]
        recorder.emit("update", tensors=values)
        if is_nudged:
            for parameter in parameters:
                _nudge(parameter, noise)

    def hook(cls: Any) -> None:
        original = cls.step

        @functools.wraps(original)
        def step(self: Any, *args: Any, **named: Any) -> Any:
            if getattr(inside, "step", False):
                return original(self, *args, **named)
            inside.step = True
            try:
                result = original(self, *args, **named)
            finally:
                inside.step = False
            if recorder.backwards <= detail.steps:
                record(self)
            return result

        cls.step, cls._steps_are_recorded = step, True

    @functools.wraps(construct)
    def __init__(self: Any, *args: Any, **named: Any) -> None:
        construct(self, *args, **named)
        if "_steps_are_recorded" not in vars(type(self)):
            hook(type(self))

    base.__init__ = __init__


def watch_repeat(recorder: Recorder) -> None:
    """A repeat count of 0 used to raise. Today it gives an empty tensor and zero gradients, without a word."""
    if tensors.REAL_03:
        return
    cls: Any = torch.Tensor
    original = cls.repeat
    reported = set()

    def repeat(self: Any, *counts: Any, **named: Any) -> Any:
        result = original(self, *counts, **named)
        given = counts[0] if counts and isinstance(counts[0], (list, tuple)) else counts or named.get("repeats", ())
        if any((isinstance(n, numbers.Integral) or tensors.is_tensor(n)) and int(n) == 0 for n in given):
            site = tuple((frame.f_code.co_filename, frame.f_lineno) for frame in recorder.user_frames()[:1])
            trained = tensors.requires_grad(self)
            if (recorder.part, site, trained) not in reported:
                reported.add((recorder.part, site, trained))
                recorder.emit("empty repeat", counts=[int(n) for n in given], trained=trained)
        return result

    cls.repeat = repeat
