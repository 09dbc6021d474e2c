"""How large and how deep a source may be, and the stack that working on a deep one takes."""

from __future__ import annotations

import ast
import itertools
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from torch_migrate.transforms.model import SourceError
from torch_migrate.transforms.nodes import children

T = TypeVar("T")

MAX_CODE_BYTES = 10 * 2**20
MAX_NOTEBOOK_BYTES = 256 * 2**20
MAX_DEPTH = 10_000
# Of a project's Python files: some three million lines. All are read, even for one of them; and old code that is joined
# by imports takes about 65 bytes of memory for each, so more would not fit a laptop.
MAX_PROJECT_BYTES = 128 * 2**20

_FRAMES = 10 * MAX_DEPTH
_STACK_BYTES = 255 * 2**20  # Windows refuses 256 MiB. Only the pages that are touched cost memory.
_THREAD_NAME = "torch-migrate-deep"


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise SourceError(f"too large: {size / 2**20:.1f} MiB, and the limit for {what} is {limit // 2**20} MiB")


def too_deep(line: int | None = None) -> SourceError:
    return SourceError(f"nested too deeply: the limit is {MAX_DEPTH:,} levels, or Python's own if that is lower", line)


def check_depth(tree: ast.Module, text: str) -> None:
    """Refuse a tree that recursive code could not walk. Only statements long enough to be that deep are measured."""
    if len(text) < MAX_DEPTH:
        return
    starts = [0, *itertools.accumulate(map(len, text.split("\n")))]

    def may_reach_limit(node: ast.AST, depth: int) -> bool:
        """A statement has no more levels than characters."""
        if not isinstance(node, ast.stmt):
            return True
        return depth + starts[node.end_lineno or node.lineno] - starts[node.lineno - 1] >= MAX_DEPTH

    for statement in tree.body:
        level: list[ast.AST] = [statement]
        for depth in range(MAX_DEPTH):
            level = [child for node in level if may_reach_limit(node, depth) for child in children(node)]
            if not level:
                break
        else:
            raise too_deep(statement.lineno)


def with_deep_stack(work: Callable[[], T]) -> T:
    """Call `work` where it can recurse through the deepest tree that is allowed.

    It runs in a daemon thread, so Ctrl-C reaches the caller at once. It must not write files.
    """
    if threading.current_thread().name == _THREAD_NAME:
        return work()
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    frames = sys.getrecursionlimit()
    stack = threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(frames, _FRAMES))
    try:
        thread = threading.Thread(target=run, name=_THREAD_NAME, daemon=True)
        try:
            bytes(2 * _STACK_BYTES)  # If the stack alone fits, the thread dies unheard and `start` waits for ever.
            thread.start()
        except (MemoryError, RuntimeError):  # A limit on address space. Ordinary code needs no such stack.
            sys.setrecursionlimit(frames)
            return work()
        finally:
            threading.stack_size(stack)
        thread.join()
    finally:
        sys.setrecursionlimit(frames)
    if errors:
        raise errors[0]
    return results[0]
