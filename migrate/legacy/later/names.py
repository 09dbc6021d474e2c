"""Small names that are gone, most of them private, which old code imported all the same."""

from __future__ import annotations

import builtins
import collections.abc
import io
import itertools
import math
import queue
import re
import sys
import types
import urllib.parse
import urllib.request
from typing import Any

import torch

from torch_migrate.legacy.later.table import removed, removed_value, setting

_LOADER = "torch.utils.data.dataloader"
_KINDS = {"float64": "Double", "float32": "Float", "float16": "Half", "int64": "Long", "int32": "Int"}
_KINDS |= {"int16": "Short", "int8": "Char", "uint8": "Byte"}


def add_module(module: types.ModuleType) -> None:
    parent, _, name = module.__name__.rpartition(".")
    sys.modules[module.__name__] = vars(sys.modules[parent])[name] = module


@setting()
def six() -> None:
    module = types.ModuleType("torch._six")
    vars(module).update(inf=math.inf, nan=math.nan, string_classes=(str, bytes), int_classes=int)
    vars(module).update(container_abcs=collections.abc, queue=queue, builtins=builtins, StringIO=io.StringIO)
    vars(module).update(PY2=False, PY3=True, PY37=False, imap=map, FileNotFoundError=FileNotFoundError)
    vars(module)["with_metaclass"] = lambda meta, *bases: meta("Base", bases, {})
    add_module(module)


@removed(f"{_LOADER}.pin_memory_batch", before=(1, 1))
def pin_memory_batch(batch: Any) -> Any:
    pinning: Any = torch.utils.data._utils.pin_memory
    return pinning.pin_memory(batch) if torch.cuda.is_available() else batch


@removed("torch.nn.modules.linear._LinearWithBias", since=(1, 6), before=(1, 9))
class _LinearWithBias(torch.nn.Linear):
    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features)


removed_value(f"{_LOADER}._use_shared_memory", False, before=(1, 1))
removed_value(f"{_LOADER}.int_classes", int, before=(1, 1))
removed_value(f"{_LOADER}.container_abcs", collections.abc, before=(1, 1))
removed_value(f"{_LOADER}.string_classes", (str, bytes))
removed_value(
    f"{_LOADER}.numpy_type_map", {name: getattr(torch, f"{kind}Tensor") for name, kind in _KINDS.items()}, before=(1, 1)
)
removed_value("torch.utils.data.sampler._int_classes", int, before=(1, 9))
removed_value("torch.utils.data.dataset._accumulate", itertools.accumulate)
removed_value("torch._utils._accumulate", itertools.accumulate)
removed_value("torch.utils.model_zoo.HASH_REGEX", re.compile(r"-([a-f0-9]*)\."), before=(1, 1))
removed_value("torch.utils.model_zoo.urlparse", urllib.parse.urlparse, before=(1, 1))
removed_value("torch.utils.model_zoo.urlopen", urllib.request.urlopen, before=(1, 1))
removed_value("torch.utils.model_zoo._download_url_to_file", torch.hub.download_url_to_file, before=(1, 1))
removed_value("torch.hub._download_url_to_file", torch.hub.download_url_to_file, before=(1, 12))
removed_value("torch.set_deterministic", torch.use_deterministic_algorithms, since=(1, 7), before=(1, 10))
removed_value("torch.is_deterministic", torch.are_deterministic_algorithms_enabled, since=(1, 7), before=(1, 10))
removed_value("torch.nn.functional._pad", torch.nn.functional.pad, since=(1, 5), before=(1, 12))
removed_value("torch.testing.rand_like", torch.rand_like, before=(1, 10))
removed_value("torch.testing.randn_like", torch.randn_like, before=(1, 10))
