"""Write what a run does to its trace: one JSON event a line, each with the user's line that caused it."""

import json
import os
import sys
import threading
from types import FrameType
from typing import Any, Callable, Dict, List, NoReturn, Optional

TRACE_LIMIT = 1 << 30


class Recorder:
    def __init__(self, job: Dict[str, Any]) -> None:
        self.root: str = job["root"]
        self.script: Optional[str] = job["script"]
        self.backwards = 0
        self.part: Optional[str] = None  # The test or the cell that is running.
        self.closing: List[Callable[[], None]] = []  # Each is called at the end of every part, and of the run.
        self._pid = os.getpid()
        self._trace = os.open(os.path.join(job["logs"], "trace"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._written = 0
        self._lock = threading.RLock()

    @property
    def forked(self) -> bool:
        """Whether this is a child of the job, such as a DataLoader's worker. Its numbers are not recorded."""
        return os.getpid() != self._pid

    def is_users(self, filename: str) -> bool:
        return filename == self.script or filename.startswith(self.root + os.sep)

    def _file_of(self, frame: FrameType) -> str:
        filename = frame.f_code.co_filename  # It is relative for a module found through sys.path.append("..").
        return os.path.abspath(filename) if filename.endswith(".py") else filename

    def called_by_user(self, frame: FrameType) -> bool:
        return self.is_users(self._file_of(frame))

    def user_frames(self) -> List[FrameType]:
        """Innermost first."""
        frames = []
        frame: Optional[FrameType] = sys._getframe(1)
        while frame is not None:
            if self.called_by_user(frame):
                frames.append(frame)
            frame = frame.f_back
        return frames

    def place(self, frame: FrameType, line: int) -> List[Any]:
        return [self._file_of(frame), line]

    def emit(self, event: str, **fields: Any) -> None:
        if self.forked and event not in ("reached", "seen", "forked backward"):
            return
        if "place" not in fields:
            frames = self.user_frames()
            fields["place"] = self.place(frames[0], frames[0].f_lineno) if frames else None
        data = (json.dumps(dict(fields, part=self.part, event=event, step=self.backwards)) + "\n").encode()
        with self._lock:
            self._written += len(data)
            while data:
                data = data[os.write(self._trace, data) :]
        if self._written > TRACE_LIMIT and event != "end":
            self.end("too long")

    def _close(self) -> None:
        for close in self.closing:
            close()

    def begin(self, part: Optional[str]) -> None:
        self._close()
        self.part = part
        self.emit("part", place=None)

    def end(self, how: str, **fields: Any) -> NoReturn:
        """Leave at once: no handler in the user's code can catch this, and no thread can hold it up."""
        self._close()
        self.emit("end", how=how, **fields)
        os._exit(0)
