"""Name tensors as the user would (`model.rnn.weight`), so that they can be paired between two runs."""

import collections
from typing import Any, Deque, Dict, Iterable, List, Tuple

import torch

from torch_migrate.verify.worker import snapshot, tensors
from torch_migrate.verify.worker.recorder import Recorder

DEPTH = 4
ITEMS = 32  # Longer lists are data, not weights.
ALIASES = 8
_PLAIN = (type(None), bool, int, float, str, type, type(torch), type(lambda: None))

Named = Dict[int, Tuple[Any, List[str]]]


def _parts(name: str, value: Any, recorder: Recorder) -> Iterable[Tuple[str, Any]]:
    if tensors.is_module(value):
        return [(f"{name}.{key}", item) for key, item in snapshot.state_of(value)]
    if type(value) in (list, tuple):
        return [(f"{name}[{index}]", item) for index, item in enumerate(value)] if len(value) <= ITEMS else []
    if type(value) in (dict, collections.OrderedDict):
        items = list(value.items()) if len(value) <= ITEMS else []
        return [(f"{name}[{key!r}]", item) for key, item in items if type(key) in (str, int)]
    return [(f"{name}.{key}", item) for key, item in sorted(snapshot.attributes_of(value, recorder.is_users).items())]


def reachable(recorder: Recorder) -> Named:
    """Each tensor that the user's frames can reach, by id, with its names, the shortest way first."""
    queue: Deque[Tuple[str, Any, int]] = collections.deque()
    for frame in reversed(recorder.user_frames()):
        for scope in (frame.f_globals, frame.f_locals):
            suffix = "" if scope is frame.f_globals else f" in {frame.f_code.co_name}()"
            for name, value in list(scope.items()):
                if type(value) not in _PLAIN and not name.startswith("__"):
                    queue.append((name + "\0" + suffix, value, 0))
    named: Named = collections.OrderedDict()
    visits: Dict[int, List[str]] = collections.defaultdict(list)
    while queue:
        label, value, depth = queue.popleft()
        labels = visits[id(value)]
        if label in labels or len(labels) >= ALIASES:
            continue
        labels.append(label)
        name, suffix = label.rsplit("\0", 1)
        if tensors.is_tensor(value):
            named.setdefault(id(value), (value, []))[1].append(name + suffix)
        elif depth < DEPTH:
            for part, item in _parts(name, value, recorder):
                if type(item) not in _PLAIN:
                    queue.append((part + "\0" + suffix, item, depth + 1))
    return named
