"""Import torch once, then fork a process for each job and watch over it.

The protocol is JSON, a line at a time. The server first says what it is. It then reads a list of jobs, runs them side
by side, and answers with how each ended. When its input closes, however that came about, it kills what is running
and removes the scratch folder.
"""

import contextlib
import gc
import importlib
import json
import os
import select
import shutil
import signal
import sys
import time
import traceback
from typing import Any, Dict, List, Optional

from torch_migrate.verify.worker import processes

Job = Dict[str, Any]


def _describe() -> Dict[str, Any]:
    try:
        import numpy  # noqa: F401
        import torch
    except Exception as error:
        return {"missing": f"{type(error).__name__}: {error}"}
    with contextlib.suppress(Exception):  # Optimizers import it late and slowly, and it inspects what jobs replace.
        importlib.import_module("torch._dynamo")
    importlib.import_module("torch_migrate.verify.worker.job")
    # CUDA does not survive a fork, so the server itself must never touch it.
    pid = os.fork()
    if not pid:
        try:
            os._exit(0 if torch.cuda.is_available() else 1)
        finally:
            os._exit(1)
    return {"python": list(sys.version_info[:3]), "torch": str(torch.__version__), "cuda": os.waitpid(pid, 0)[1] == 0}


def _start(job: Job, private: List[int]) -> int:
    pid = os.fork()
    if pid:
        return pid
    try:
        os.setsid()
        for descriptor in private:
            os.close(descriptor)
        for descriptor, name in ((1, "stdout"), (2, "stderr")):
            opened = os.open(os.path.join(job["logs"], name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(opened, descriptor)
            os.close(opened)
        processes.restrict(None if job["device"] == "cuda" else job["memory"])  # CUDA reserves far more than it uses.
        importlib.import_module("torch_migrate.verify.worker.job").run(job)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(70)


def _exceeded(job: Job, pid: int, started: float) -> Optional[str]:
    if time.monotonic() - started > job["timeout"]:
        return "timeout"
    if processes.resident(pid) > job["memory"] + processes.resident(os.getpid()):
        return "memory"
    logs = [os.path.join(job["logs"], name) for name in ("stdout", "stderr")]
    if sum(os.path.getsize(log) for log in logs if os.path.exists(log)) > job["output"]:
        return "flood"
    return None


def _run(jobs: List[Job], requests: int, answers: int) -> List[Dict[str, Any]]:
    started = time.monotonic()
    running: Dict[int, int] = {}
    ends: List[Dict[str, Any]] = [{} for _ in jobs]
    try:
        for index, job in enumerate(jobs):
            running[_start(job, [requests, answers])] = index
        while running:
            if select.select([requests], [], [], 0.01)[0]:
                raise EOFError  # Nothing is sent during a run, so the other end has gone.
            for pid, index in list(running.items()):
                done, status = os.waitpid(pid, os.WNOHANG)
                if done:
                    killed = os.WIFSIGNALED(status)
                    ends[index].update({"signal": os.WTERMSIG(status)} if killed else {"code": os.WEXITSTATUS(status)})
                    del running[pid]
                    processes.kill_group(pid)
                elif "limit" not in ends[index]:
                    limit = _exceeded(jobs[index], pid, started)
                    if limit:
                        ends[index]["limit"] = limit
                        processes.kill(pid)
    finally:
        for pid in running:
            processes.kill(pid)
            os.waitpid(pid, 0)
        processes.kill_orphans()
    return ends


def serve(scratch: str) -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    processes.adopt_orphans()
    try:
        print(json.dumps(_describe()), file=answers, flush=True)
        if hasattr(gc, "freeze"):  # Or each job's first collection would copy all of torch's pages.
            gc.freeze()
        for line in iter(requests.readline, ""):
            print(json.dumps(_run(json.loads(line), requests.fileno(), answers.fileno())), file=answers, flush=True)
    except (EOFError, BrokenPipeError):
        pass
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
