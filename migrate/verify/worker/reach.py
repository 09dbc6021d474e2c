"""Record which of the changed lines run. Only functions that still hold an unseen one are traced line by line."""

import dis
import os
import sys
import threading
from typing import Any, Callable, Dict, List, Set, Tuple

from torch_migrate.verify.worker.recorder import Recorder


def watch(recorder: Recorder, wanted: Dict[str, List[int]]) -> Callable[[], None]:
    """`wanted` has the lines of each file, by absolute path. Returns a function after which each is recorded anew."""
    files: Dict[str, Set[int]] = {}
    known: Dict[int, Tuple[Any, Set[int]]] = {}  # By the id of a code object, which is kept so that the id holds.
    unseen: Dict[int, Set[int]] = {}

    def lines_of(code: Any) -> Set[int]:
        if id(code) not in known:
            known[id(code)] = code, files[code.co_filename] & {line for _, line in dis.findlinestarts(code)}
        if id(code) not in unseen:
            unseen[id(code)] = set(known[id(code)][1])
        return unseen[id(code)]

    def on_line(frame: Any, event: str, _: Any) -> Any:
        lines = lines_of(frame.f_code)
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
        return on_line if lines_of(code) else None

    def start() -> None:
        unseen.clear()
        if wanted:
            threading.settrace(on_call)
            sys.settrace(on_call)

    start()
    return start
