"""Run one side of a verification in this process, and record it.

The order of installation matters: the 0.3 semantics come last, so that they sit on top of the pinned draws, the hooks
and the imitated GPU, as the user's code does.
"""

import contextlib
import importlib
import linecache
import os
import runpy
import sys
import tempfile
import traceback
import types
from typing import Any, Callable, Dict

import torch

from torch_migrate.verify.worker import (
    cells,
    draws,
    endings,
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
    first = os.path.dirname(job["script"]) if job["script"] else job["start"]
    sys.path[:] = [first, job["home"]] + [_in_copy(entry, job) for entry in sys.path]
    importlib.invalidate_caches()


def _in_copy(folder: str, job: Job) -> str:
    """PYTHONPATH or an editable install may lead to the original. A virtual environment has no copy, and stays."""
    relative = os.path.relpath(os.path.realpath(folder), job["original"])
    copy = os.path.normpath(os.path.join(job["root"], relative))
    return copy if relative.split(os.sep)[0] != os.pardir and os.path.isdir(copy) else folder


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


def _is_suite(job: Job) -> bool:
    return bool(job["module"] == "pytest")


def _suite() -> Any:
    """It imports pytest, which no other job needs."""
    return importlib.import_module("torch_migrate.verify.worker.suite")


def _watch_training(job: Job, recorder: Recorder) -> None:
    """`--steps` ends a script, but only the test at hand of a suite."""
    detail = training.OF_TEST if _is_suite(job) else training.OF_SCRIPT
    if job["probes"] and not job["probes"]["values"]:
        detail = training.OF_WATCHING
    stop = _suite().stop_test if _is_suite(job) else lambda: recorder.end("stopped")
    training.watch_backward(recorder, detail, job["steps"], stop)
    training.watch_optimizers(recorder, detail, job["nudged"])
    training.watch_repeat(recorder)


def _prepare_device(job: Job, recorder: Recorder) -> None:
    if job["device"] == "cuda":
        steady.make_cuda_deterministic()
        steady.watch_gpu_memory(recorder)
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
    _watch_training(job, recorder)
    _prepare_device(job, recorder)
    output.unify_printing(draws.TENSOR_CLASSES, torch.nn)
    legacy = _install_legacy(job) if job["release"] else None
    if legacy and _is_modelled_03(job):
        tensors.admit(legacy.TENSOR_CLASSES, legacy.unwrap, legacy.old_torch().nn.Module)
        output.unify_printing(legacy.TENSOR_CLASSES, legacy.old_torch().nn)
        loading.load_in_this_process(legacy.old_torch().utils.data.DataLoader)
    running = legacy.old_torch() if legacy and _is_modelled_03(job) else torch
    recorder.emit("release", version=str(running.__version__), place=None)
    if job["probes"]:
        probes.install(recorder, job["probes"])
    return legacy


def _new_main(script: str) -> Dict[str, Any]:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = script
    return vars(main)


def _run_natively(script: str) -> Dict[str, Any]:
    variables = _new_main(script)
    with open(script, "rb") as source:
        code = compile(source.read(), script, "exec", dont_inherit=True)
    exec(code, variables)
    return variables


def _run_notebook(job: Job, recorder: Recorder, legacy: Any, flush: Callable[[], None]) -> Dict[str, Any]:
    text, path = job["notebook"], job["script"]
    variables = _new_main(path)
    kernel = cells.Kernel(recorder, variables, flush)
    linecache.cache[path] = (len(text), None, text.splitlines(True), path)  # For `inspect.getsource`.
    exec(legacy.compile_source(text, path) if legacy else compile(text, path, "exec", dont_inherit=True), variables)
    kernel.begin(None, [])
    return variables


def _run_suite(job: Job, recorder: Recorder, legacy: Any, watch_anew: Callable[[], None]) -> Dict[str, Any]:
    def afresh() -> None:
        draws.rewind()
        watch_anew()

    suite = _suite()
    suite.run(job["arguments"], suite.Plugin(recorder, lambda error: endings.of_error(error, recorder, legacy), afresh))
    return {}


def _execute(job: Job, recorder: Recorder, legacy: Any, flush: Callable[[], None]) -> Dict[str, Any]:
    """Returns the program's globals."""
    watch_anew = reach.watch(recorder, job["watched"])
    try:
        if _is_suite(job):
            return _run_suite(job, recorder, legacy, watch_anew)
        if job["module"]:
            return runpy.run_module(job["module"], run_name="__main__", alter_sys=True)
        if job["notebook"] is not None:
            return _run_notebook(job, recorder, legacy, flush)
        return dict(legacy.run_path(job["script"])) if legacy else _run_natively(job["script"])
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            raise
        frames = (frame for frame, _ in traceback.walk_tb(leaving.__traceback__))
        return next((frame.f_globals for frame in frames if recorder.called_by_user(frame)), {})


def run(job: Job) -> None:
    recorder = Recorder(job)
    os.environ["TMPDIR"] = tempfile.tempdir = job["temporary"]
    try:
        legacy = _prepare(job, recorder)
    except Exception as error:
        traceback.print_exc()
        recorder.end(**dict(endings.of_error(error, recorder, None), how="not started"))
    _enter(job)
    lines = None if _is_suite(job) else output.capture(recorder, job["output"])

    def flush() -> None:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        if lines is not None:
            lines.finish_line()

    try:
        variables = _execute(job, recorder, legacy, flush)
        if not _is_suite(job):  # Its outcomes are all in, whatever a test has left running.
            endings.wait_for_threads()
    except BaseException as error:
        flush()
        recorder.end(**endings.of_error(error, recorder, legacy))
    sys.settrace(None)
    flush()
    for name, value in list(variables.items()):
        snapshot.record(recorder, "variable", name, value)
    recorder.end("finished")
