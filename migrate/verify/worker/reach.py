"""Record which of the changed lines run. Only functions that still hold an unseen one are traced line by line."""

import dis
import os
import sys
import threading
from typing import Any, Dict, List, Set, Tuple

from torch_migrate.verify.worker.recorder import Recorder


def watch(recorder: Recorder, wanted: Dict[str, List[int]]) -> None:
    """`wanted` has the lines of each file, by absolute path."""
    files: Dict[str, Set[int]] = {}
    unseen: Dict[int, Tuple[Any, Set[int]]] = {}  # By the id of a code object, which is kept so that the id holds.

    def on_line(frame: Any, event: str, _: Any) -> Any:
        lines = unseen[id(frame.f_code)][1]
        if event == "line" and frame.f_lineno in lines:
            lines.discard(frame.f_lineno)
            recorder.emit("reached", place=recorder.place(frame, frame.f_lineno))
        return on_line

    def on_call(frame: Any, *_: Any) -> Any:
        code = frame.f_code
        if code.co_filename not in files:
            files[code.co_filename] = set(wanted.get(os.path.abspath(code.co_filename), ()))
        if not files[code.co_filename]:
            return None
        if id(code) not in unseen:
            unseen[id(code)] = code, files[code.co_filename] & {line for _, line in dis.findlinestarts(code)}
        return on_line if unseen[id(code)][1] else None

    if wanted:
        threading.settrace(on_call)
        sys.settrace(on_call)
