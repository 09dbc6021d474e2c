"""The one thread on which all analysis runs, so that the server goes on reading messages meanwhile."""

from __future__ import annotations

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from torch_migrate.sources import limits

T = TypeVar("T")

Chore = tuple[float, Callable[[], None]]  # The seconds without a job after which it is done, and the work.


class Worker:
    """Runs jobs in order. After each burst of them come the chores, which should give way when `is_wanted`."""

    def __init__(self, chores: Sequence[Chore]) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._chores = chores
        threading.Thread(target=limits.with_deep_stack, args=(self._serve,), daemon=True).start()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def is_wanted(self) -> bool:
        return not self._jobs.empty()

    def _serve(self) -> None:
        chores: list[Chore] = []
        while True:
            try:
                job, future = self._jobs.get(timeout=chores[0][0] if chores else None)
                chores = list(self._chores)
            except queue.Empty:
                job, future = chores.pop(0)[1], Future()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    # Nobody waits for the result of a notification. Standard error is the editor's log.
                    logging.getLogger(__name__).warning("%s: %s", type(error).__name__, error)
                    future.set_exception(error)
