"""How a run or a test ended."""

import threading
import traceback
from typing import Any, Dict, Optional

from torch_migrate.verify.worker.recorder import Recorder


def wait_for_threads() -> None:
    """As the interpreter would, except that a pool's idle threads wait for an exit that never comes here."""
    for thread in threading.enumerate():
        pooled = "concurrent." in type(thread).__module__ or thread.name.startswith("ThreadPoolExecutor")
        if not (thread.daemon or pooled or thread is threading.current_thread()):
            thread.join()


def of_error(error: BaseException, recorder: Recorder, legacy: Any) -> Dict[str, Any]:
    """`legacy` is the module of the built-in semantics, if the code runs under them."""
    place: Optional[Any] = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        if recorder.called_by_user(frame):
            place = recorder.place(frame, line)
    try:
        message = str(error)
    except Exception:
        message = ""
    if isinstance(error, SyntaxError) and recorder.is_users(error.filename or ""):
        place, message = [error.filename, error.lineno], error.msg
    how = "not modelled" if legacy is not None and isinstance(error, legacy.NotModelled) else "error"
    return {"how": how, "type": type(error).__name__, "message": message[:2000], "place": place}
