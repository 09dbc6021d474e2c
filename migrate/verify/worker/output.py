"""Record what is printed, with tensors in one form on every release, so that only their numbers count."""

import io
import sys
from typing import Any, Iterable, Iterator

from torch_migrate.verify.worker import snapshot, tensors
from torch_migrate.verify.worker.recorder import Recorder

SHOWN = 1000


def tensor_text(tensor: Any) -> str:
    """`tensor(...)` around what `x.item()` gives for one element, or `x.tolist()` for more."""
    try:
        array = tensors.to_array(tensor)
    except (RuntimeError, TypeError, ValueError):
        return "<tensor>"
    if array.dtype.kind == "b":
        array = array.astype("uint8")
    if not array.size:
        return "[]"
    if array.size > SHOWN:
        flat = array.reshape(-1)
        return f"<tensor {array.shape}: {flat[:8].tolist()} ... {flat[-8:].tolist()}>"
    return f"tensor({array.item() if array.size == 1 and array.ndim <= 1 else array.tolist()!r})"


def _module_text(module: Any) -> str:
    """Layers print their options, and releases differ in which they have."""
    state = [(name, value) for name, value in snapshot.state_of(module) if not name.endswith("num_batches_tracked")]
    shapes = (f"{name} {tensors.to_array(value).shape}" for name, value in state)
    return "{}({})".format(type(module).__name__, ", ".join(shapes))


def _family(cls: Any) -> Iterator[Any]:
    yield cls
    for subclass in type.__subclasses__(cls):
        yield from _family(subclass)


def unify_printing(tensor_classes: Iterable[Any], nn: Any) -> None:
    for base, text in [(cls, tensor_text) for cls in tensor_classes] + [(nn.Module, _module_text)]:
        for cls in _family(base):
            for name in ("__repr__", "__str__"):
                if name in vars(cls) or (cls is base and name == "__repr__"):
                    setattr(cls, name, text)


def _is_progress_bar() -> bool:
    """What tqdm draws depends on the speed of the machine. What the user sends through it is kept."""
    frame: Any = sys._getframe(1)
    while frame is not None and frame.f_globals is globals():
        frame = frame.f_back
    drawn = False
    while frame is not None and str(frame.f_globals.get("__name__")).split(".")[0] == "tqdm":
        drawn = frame.f_code.co_name != "write"
        frame = frame.f_back
    return drawn


class Lines(io.RawIOBase):
    """Standard output, as one event a line."""

    name = "<stdout>"

    def __init__(self, recorder: Recorder, limit: int) -> None:
        super().__init__()
        self._recorder = recorder
        self._left = limit
        self._pending = bytearray()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Stay open when the user's code drops the old sys.stdout for a wrapper of its own."""

    def write(self, data: Any) -> int:
        data = bytes(data)
        if self._recorder.forked or _is_progress_bar():
            return len(data)
        self._left -= len(data) + 100 * data.count(b"\n")  # Each line costs that much more in the trace.
        if self._left < 0:
            self._recorder.end("flood")
        *whole, rest = data.split(b"\n")
        for line in whole:
            self._pending += line
            self.finish_line()
        self._pending += rest
        return len(data)

    def finish_line(self) -> None:
        text, self._pending = self._pending.decode("utf-8", "replace"), bytearray()
        if text.strip():
            self._recorder.emit("print", text=text)


def capture(recorder: Recorder, limit: int) -> Lines:
    lines: Any = Lines(recorder, limit)
    stream = io.TextIOWrapper(lines, encoding="utf-8", errors="backslashreplace", write_through=True)
    for name in ("stdout", "__stdout__"):
        setattr(sys, name, stream)
    return lines  # type: ignore[no-any-return]
