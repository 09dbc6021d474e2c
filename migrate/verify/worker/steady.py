"""Hold equal on both sides what would otherwise differ for no fault of the migration."""

import argparse
import glob
import itertools
import os
import re
import sys
import tempfile
import time
from typing import Any, Dict, Tuple

import torch

from torch_migrate.verify.worker import draws, tensors
from torch_migrate.verify.worker.recorder import Recorder

RELEASE: Tuple[int, ...] = tuple(int(part) for part in re.findall(r"\d+", torch.__version__)[:2])
NEW_YEAR_2018 = 1514764800.0
TICK = 1 / 16


def pin_clocks(recorder: Recorder) -> None:
    """Scripts print how long an epoch took. For the user's code alone, each look at a clock moves it by one tick."""
    ticks = itertools.count(1)

    class Clock:  # Not a function, which would bind as a method when kept in a class.
        def __init__(self, real: Any, start: float) -> None:
            self.real, self.start, self.__name__ = real, start, real.__name__

        def __call__(self) -> Any:
            return self.start + next(ticks) * TICK if recorder.called_by_user(sys._getframe(1)) else self.real()

    for name in ("time", "perf_counter", "process_time", "monotonic", "clock"):
        if hasattr(time, name):
            setattr(time, name, Clock(getattr(time, name), NEW_YEAR_2018 if name == "time" else 0.0))


def sort_listings() -> None:
    """Each side has its own copy of the folder, and a file system may list the two in different orders."""

    def in_order(owner: Any, name: str) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **named: sorted(original(*args, **named)))

    in_order(glob, "glob")
    in_order(os, "listdir")


def number_temporary_names() -> None:
    """They stay unique, keep their order, and have a form that the trace's reader knows."""
    module: Any = tempfile
    counts = itertools.count()
    module._name_sequence = iter(lambda: f"unique_{next(counts):06}_{os.getpid():07}", None)


def sort_namespaces() -> None:
    """Until Python 3.9, a Namespace printed its fields in order of name."""
    namespace: Any = argparse.Namespace
    namespace._get_kwargs = lambda self: sorted(vars(self).items())


def make_cuda_deterministic() -> None:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    cudnn: Any = torch.backends.cudnn
    cudnn.deterministic, cudnn.benchmark = True, False
    if RELEASE >= (1, 7):
        torch.backends.cuda.matmul.allow_tf32 = cudnn.allow_tf32 = False
    if RELEASE >= (1, 11):
        torch.use_deterministic_algorithms(True, warn_only=True)


def watch_gpu_memory(recorder: Recorder) -> None:
    """A program may catch the error and skip a batch, so torch's own count of them is read."""
    seen = [0]

    def check() -> None:
        try:
            count = torch.cuda.memory_stats().get("num_ooms", 0)
        except (AttributeError, RuntimeError):  # An old release, or a device that an error has left unusable.
            return
        if count > seen[0]:
            seen[0] = count
            recorder.emit("gpu memory", place=None)

    recorder.closing.append(check)


def _put_cuda_types_on_cpu() -> None:
    """They make tensors on the CPU. Since 0.4 they are no tensor's class, and so can stay distinct from the CPU's."""
    on_cpu: Dict[type, Any] = {}
    for name in (kind + "Tensor" for kind in draws.KINDS):
        real = getattr(torch, name)
        stand_in = type(name, (), {"__new__": lambda cls, *args, **named: on_cpu[cls](*args, **named)})
        on_cpu[stand_in] = real
        setattr(torch.cuda, name, real if tensors.REAL_03 else stand_in)

    def translate(owner: Any, name: str) -> None:
        original = getattr(owner, name)

        def translated(*args: Any, **named: Any) -> Any:
            return original(*(on_cpu.get(each, each) if isinstance(each, type) else each for each in args), **named)

        setattr(owner, name, translated)

    translate(torch.Tensor, "type")
    translate(torch, "set_default_tensor_type")


def ignore_cuda_calls() -> None:
    """Let "before" give its numbers on a CPU even if it was written for a GPU."""
    for cls in draws.TENSOR_CLASSES + [torch.nn.Module]:
        cls.cuda = lambda self, *_, **__: self
    _put_cuda_types_on_cpu()
    torch.cuda.set_device = lambda device: None
    loader: Any = torch.utils.data.dataloader
    if hasattr(loader, "pin_memory_batch"):
        loader.pin_memory_batch = lambda batch: batch


def hold_as_today() -> None:
    """On a real old release: start BatchNorm's weights at 1, and add Adam's eps after its bias correction."""
    if RELEASE < (1, 2):
        batch_norm: Any = torch.nn.modules.batchnorm._BatchNorm

        def reset_parameters(self: Any) -> None:
            for name, value in (("running_mean", 0), ("running_var", 1), ("weight", 1), ("bias", 0)):
                tensor = getattr(self, name, None)
                if tensor is not None:
                    (tensor.data if name in ("weight", "bias") else tensor).fill_(value)

        batch_norm.reset_parameters = reset_parameters
    if RELEASE < (1, 3):
        adam: Any = torch.optim.Adam
        original = adam.step

        def step(self: Any, closure: Any = None) -> Any:
            saved = [(group, group["eps"]) for group in self.param_groups]
            for group, eps in saved:
                done = max([self.state[p].get("step", 0) for p in group["params"]] or [0])
                group["eps"] = eps * (1 - group["betas"][1] ** (done + 1)) ** 0.5
            try:
                return original(self, closure)
            finally:
                for group, eps in saved:
                    group["eps"] = eps

        adam.step = step
