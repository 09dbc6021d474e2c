"""Learning-rate schedulers: where they started, and whether a rate came from the epoch or from the last rate."""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Iterator
from typing import Any

from torch.optim import lr_scheduler

from torch_migrate.legacy.later import callers
from torch_migrate.legacy.later.table import Call, changed, setting

_MODULE = "torch.optim.lr_scheduler"
_BASE = f"{_MODULE}.LRScheduler"
_CURVES = [f"{_MODULE}.{name}.get_lr" for name in ("ExponentialLR", "CosineAnnealingLR")]
_STAIRS = [f"{_MODULE}.{name}.get_lr" for name in ("StepLR", "MultiStepLR")]
_TOOK_VERBOSE = """LRScheduler LambdaLR MultiplicativeLR StepLR MultiStepLR ConstantLR LinearLR ExponentialLR
PolynomialLR CosineAnnealingLR CosineAnnealingWarmRestarts CyclicLR OneCycleLR SequentialLR ReduceLROnPlateau"""


def _rates(scheduler: Any) -> list[Any]:
    return [group["lr"] for group in scheduler.optimizer.param_groups]


@contextlib.contextmanager
def _set(scheduler: Any, **flags: Any) -> Iterator[None]:
    """Steer today's `get_lr` by the flags that it reads."""
    before = {name: getattr(scheduler, name, None) for name in flags}
    vars(scheduler).update(flags)
    try:
        yield
    finally:
        vars(scheduler).update(before)


@changed(f"{_BASE}._initial_step", before=(1, 1))
def the_first_step_repeated_the_start(today: Call, scheduler: Any) -> None:
    before_the_start, scheduler._step_count = scheduler.last_epoch, 0
    scheduler.step(before_the_start + 1)
    scheduler.last_epoch = before_the_start


@changed(f"{_BASE}._initial_step", since=(1, 1), before=(1, 4))
def resuming_repeated_the_last_epoch(today: Call, scheduler: Any) -> None:
    scheduler._step_count = 0
    scheduler.last_epoch = max(scheduler.last_epoch, 0)
    scheduler.step(scheduler.last_epoch)


@changed(f"{_BASE}.step", before=(1, 4))
def step_always_asked_get_lr(today: Call, scheduler: Any, epoch: Any = None) -> None:
    scheduler._step_count += 1
    scheduler.last_epoch = scheduler.last_epoch + 1 if epoch is None else epoch
    for group, rate in zip(scheduler.optimizer.param_groups, scheduler.get_lr(), strict=False):
        group["lr"] = rate
    scheduler._last_lr = _rates(scheduler)


@changed(*_CURVES, *(f"{_MODULE}.{name}.get_lr" for name in ("MultiplicativeLR", "LinearLR", "PolynomialLR")))
def resuming_took_a_step(today: Call, scheduler: Any) -> Any:
    """Only at epoch 0 did a new scheduler leave the rate alone."""
    with _set(scheduler, _is_initial=scheduler.last_epoch == 0):
        return today(scheduler)


@changed(f"{_MODULE}.CosineAnnealingLR.get_lr", before=(1, 12))
def a_resumed_cosine_went_on_from_the_last_rate(today: Call, scheduler: Any) -> Any:
    with _set(scheduler, _step_count=2):  # Today, the first step alone starts from the initial rate.
        return today(scheduler)


@changed(*_CURVES, before=(1, 10))
def epoch_zero_restored_the_initial_rate(today: Call, scheduler: Any) -> Any:
    return list(scheduler.base_lrs) if scheduler.last_epoch == 0 else today(scheduler)


@changed(*_CURVES, *_STAIRS, before=(1, 1))
@changed(*_CURVES, *_STAIRS, since=(1, 2), before=(1, 4))
def rates_came_from_the_epoch(today: Call, scheduler: Any) -> Any:
    return scheduler._get_closed_form_lr()


@changed(*_STAIRS, *_CURVES, since=(1, 1), before=(1, 2))
def get_lr_could_be_called_at_any_time(today: Call, scheduler: Any) -> Any:
    with _set(scheduler, _get_lr_called_within_step=True):
        return today(scheduler)


def _by_bisection(scheduler: Any) -> list[Any]:
    passed = bisect.bisect_right(scheduler.milestones, scheduler.last_epoch)
    return [rate * scheduler.gamma**passed for rate in scheduler.base_lrs]


@changed(f"{_MODULE}.MultiStepLR.__init__", before=(1, 1))
@changed(f"{_MODULE}.MultiStepLR.__init__", since=(1, 2), before=(1, 4))
def milestones_were_a_list(today: Call, scheduler: Any, *args: Any, **named: Any) -> None:
    today(scheduler, *args, **named)
    scheduler.milestones = sorted(scheduler.milestones.elements())


@changed(f"{_MODULE}.MultiStepLR.get_lr", f"{_MODULE}.MultiStepLR._get_closed_form_lr", scope=callers.anyone)
def a_list_of_milestones_is_bisected(today: Call, scheduler: Any) -> Any:
    return _by_bisection(scheduler) if isinstance(scheduler.milestones, list | tuple) else today(scheduler)


@changed(f"{_MODULE}.MultiStepLR._get_closed_form_lr", since=(1, 4), before=(1, 5))
def counts_of_milestones_were_bisected(today: Call, scheduler: Any) -> Any:
    """A fault of that release: `step(epoch)` searched the Counter as if it were the list."""
    return _by_bisection(scheduler)


@changed(f"{_MODULE}.CosineAnnealingWarmRestarts.__init__", since=(1, 1), before=(1, 2))
def restarts_began_one_step_late(today: Call, scheduler: Any, *args: Any, **named: Any) -> None:
    today(scheduler, *args, **named)
    scheduler.T_cur = args[4] if len(args) > 4 else named.get("last_epoch", -1)


@changed(*(f"{_MODULE}.{name}.__init__" for name in _TOOK_VERBOSE.split()))
def verbose_came_last(today: Call, scheduler: Any, *args: Any, verbose: Any = False, **named: Any) -> None:
    """Its messages are not printed."""
    try:
        today(scheduler, *args, **named)
    except TypeError as error:
        if "positional arguments but" not in str(error) or not isinstance(args[-1], bool):
            raise
        today(scheduler, *args[:-1], **named)
        verbose = args[-1]
    scheduler.verbose = verbose


@changed(f"{_MODULE}.ReduceLROnPlateau.__init__", before=(1, 7))
def verbose_came_fifth(today: Call, scheduler: Any, *args: Any, **named: Any) -> None:
    if len(args) > 4 and not isinstance(args[4], float):
        args, named["verbose"] = (*args[:4], *args[5:]), args[4]
    today(scheduler, *args, **named)


@setting()
def every_scheduler_had_the_private_base() -> None:
    vars(lr_scheduler)["_LRScheduler"] = lr_scheduler.LRScheduler
