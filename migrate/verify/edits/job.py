"""Run a list of trials in the verifier's worker, and write each verdict as soon as it is known."""

from __future__ import annotations

import collections
import contextlib
import fractions
import inspect
import json
import pickle
import signal
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from torch_migrate import legacy
from torch_migrate.verify.edits.model import SECONDS_EACH, TRIALS, VERDICTS, not_exercised
from torch_migrate.verify.edits.search import Judge, Today
from torch_migrate.verify.worker import tensors


class _OutOfTime(BaseException):
    pass


def _time_is_up(*_: object) -> None:
    raise _OutOfTime


def _install_legacy(exact: bool) -> Today:
    """Both sides share this process, so the new code must be kept from the old names that this puts back."""
    scopes = [vars(module) for module in (collections, fractions, inspect, np, time)]
    known = [set(scope) for scope in scopes]
    legacy.install(exact=exact)
    tensors.admit(legacy.TENSOR_CLASSES, legacy.unwrap, legacy.old_torch().nn.Module)
    restored = [
        (scope, name, value)
        for scope, names in zip(scopes, known, strict=True)
        for name, value in scope.items()
        if name not in names and not inspect.ismodule(value)
    ]

    @contextlib.contextmanager
    def today() -> Iterator[None]:
        for scope, name, _ in restored:
            del scope[name]
        try:
            yield
        finally:
            for scope, name, value in restored:
                scope[name] = value

    return today


def main() -> None:
    exact, trials = pickle.loads(Path(TRIALS).read_bytes())
    today = _install_legacy(exact)
    warnings.simplefilter("ignore")
    torch.use_deterministic_algorithms(True, warn_only=True)  # This also marks uninitialised memory.
    signal.signal(signal.SIGVTALRM, _time_is_up)
    with open(VERDICTS, "w", buffering=1) as out:
        for trial in trials:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_EACH)
                verdict = Judge(trial, today).verdict()
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            except _OutOfTime:
                verdict = not_exercised("its trial ran out of time")
            print(json.dumps([verdict.status, verdict.reason, verdict.details]), file=out)


if __name__ == "__main__":
    main()
