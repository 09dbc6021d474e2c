"""Run one side of a verification in this process, and record it.

The order of installation matters: the 0.3 semantics come last, so that they sit on top of the pinned draws, the hooks
and the imitated GPU, as the user's code does.
"""

import contextlib
import importlib
import os
import runpy
import sys
import tempfile
import threading
import traceback
import types
from typing import Any, Dict, Optional

import torch

from torch_migrate.verify.worker import (
    draws,
    loading,
    memory,
    output,
    probes,
    reach,
    snapshot,
    steady,
    tensors,
    training,
)
from torch_migrate.verify.worker.recorder import Recorder

Job = Dict[str, Any]


def _enter(job: Job) -> None:
    os.chdir(job["start"])
    os.environ["PWD"] = job["start"]
    sys.dont_write_bytecode = True  # The script may lie outside the copy.
    sys.argv = [job["script"] or job["module"]] + job["arguments"]
    sys.path[:0] = [os.path.dirname(job["script"]) if job["script"] else job["start"], job["root"]]
    importlib.invalidate_caches()


def _watch_for_gpu_questions(recorder: Recorder) -> None:
    """A run that never asks whether there is a GPU would do the same with one."""

    def watch(owner: Any, name: str) -> None:
        original = getattr(owner, name, None)

        def asked(*args: Any, **named: Any) -> Any:
            if str(sys._getframe(1).f_globals.get("__name__")).split(".")[0] != "torch":
                recorder.emit("asked for a gpu")
                setattr(owner, name, original)
            return original(*args, **named)  # type: ignore[misc]

        if original is not None:
            setattr(owner, name, asked)

    for owner in (torch.cuda, getattr(torch, "accelerator", None)):
        for name in ("is_available", "device_count", "current_accelerator"):
            watch(owner, name)


def _is_modelled_03(job: Job) -> bool:
    """It has a `torch` of its own. The model of a later release changes today's."""
    return bool(job["release"]) and tuple(job["release"]) < (0, 4)


def _prepare_device(job: Job, recorder: Recorder) -> None:
    if job["device"] == "cuda":
        steady.make_cuda_deterministic()
    elif job["device"] == "imitated":
        importlib.import_module("torch_migrate.verify.worker.gpu").install(lambda: recorder.emit("used the gpu"))
    else:
        _watch_for_gpu_questions(recorder)
        if job["side"] == "before" and not _is_modelled_03(job):
            steady.ignore_cuda_calls()


def _install_legacy(job: Job) -> Any:
    """It must be imported after the hooks, so by each job anew. Compiling it would take longer than most jobs do."""
    prefix = sys.pycache_prefix
    if sys.dont_write_bytecode:
        sys.dont_write_bytecode, sys.pycache_prefix = False, os.path.join(os.path.dirname(job["logs"]), "bytecode")
    try:
        legacy = importlib.import_module("torch_migrate.legacy")
        legacy.install(exact=job["exact"], release=tuple(job["release"]))
        return legacy
    finally:
        sys.pycache_prefix = prefix


def _prepare(job: Job, recorder: Recorder) -> Any:
    """Returns the module of the built-in semantics if this job runs under them."""
    if job["device"] != "cuda":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    draws.install()
    steady.pin_clocks(recorder)
    steady.sort_listings()
    steady.sort_namespaces()
    steady.number_temporary_names()
    memory.install(job["device"])
    loading.load_in_this_process(torch.utils.data.DataLoader)
    loading.note_collated_flags()
    if not job["exact"]:
        steady.hold_as_today()
    training.watch_backward(recorder, job["steps"])
    training.watch_optimizers(recorder)
    training.watch_repeat(recorder)
    _prepare_device(job, recorder)
    output.unify_printing(draws.TENSOR_CLASSES, torch.nn)
    legacy = _install_legacy(job) if job["release"] else None
    if legacy and _is_modelled_03(job):
        tensors.admit(legacy.TENSOR_CLASSES, legacy.unwrap, legacy.old_torch().nn.Module)
        output.unify_printing(legacy.TENSOR_CLASSES, legacy.old_torch().nn)
        loading.load_in_this_process(legacy.old_torch().utils.data.DataLoader)
    if job["probes"]:
        probes.install(recorder, job["probes"])
    return legacy


def _run_natively(script: str) -> Dict[str, Any]:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = script
    with open(script, "rb") as source:
        code = compile(source.read(), script, "exec", dont_inherit=True)
    exec(code, vars(main))
    return vars(main)


def _execute(job: Job, recorder: Recorder, legacy: Any) -> Dict[str, Any]:
    """Returns the program's globals."""
    try:
        if job["module"]:
            return runpy.run_module(job["module"], run_name="__main__", alter_sys=True)
        return dict(legacy.run_path(job["script"])) if legacy else _run_natively(job["script"])
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            raise
        frames = (frame for frame, _ in traceback.walk_tb(leaving.__traceback__))
        return next((frame.f_globals for frame in frames if recorder.called_by_user(frame)), {})


def _wait_for_threads() -> None:
    """As the interpreter would, except that a pool's idle threads wait for an exit that never comes here."""
    for thread in threading.enumerate():
        pooled = "concurrent." in type(thread).__module__ or thread.name.startswith("ThreadPoolExecutor")
        if not (thread.daemon or pooled or thread is threading.current_thread()):
            thread.join()


def _describe(error: BaseException, recorder: Recorder) -> Dict[str, Any]:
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
    return {"type": type(error).__name__, "message": message[:2000], "place": place}


def run(job: Job) -> None:
    recorder = Recorder(job)
    os.environ["TMPDIR"] = tempfile.tempdir = job["temporary"]
    try:
        legacy = _prepare(job, recorder)
    except Exception as error:
        traceback.print_exc()
        recorder.end("not started", **_describe(error, recorder))
    _enter(job)
    lines = output.capture(recorder, job["output"])

    def flush() -> None:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        lines.finish_line()

    reach.watch(recorder, job["watched"])
    try:
        variables = _execute(job, recorder, legacy)
        _wait_for_threads()
    except BaseException as error:
        flush()
        unknown = legacy is not None and isinstance(error, legacy.NotModelled)
        recorder.end("not modelled" if unknown else "error", **_describe(error, recorder))
    sys.settrace(None)
    flush()
    for name, value in list(variables.items()):
        if not name.startswith("_"):
            taken = snapshot.take(value, recorder.is_users)
            if taken is not snapshot.OPAQUE:
                recorder.emit("variable", name=name, value=taken)
    recorder.end("finished")
