"""Learning-rate schedulers: the rate is a function of the epoch alone, and the first step() sets epoch 0."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from torch_migrate.legacy.packages import old_torch


def _checked(optimizer: Any) -> Any:
    if not isinstance(optimizer, old_torch().optim.Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    return optimizer


class _LRScheduler:
    def __init__(self, optimizer: Any, last_epoch: int = -1) -> None:
        self.optimizer = _checked(optimizer)
        for group in optimizer.param_groups if last_epoch == -1 else ():
            group.setdefault("initial_lr", group["lr"])
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self.step(last_epoch + 1)
        self.last_epoch = last_epoch

    def _rate(self, base: float) -> float:
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        return [self._rate(base) for base in self.base_lrs]

    def step(self, epoch: Any = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        for group, rate in zip(self.optimizer.param_groups, self.get_lr(), strict=False):
            group["lr"] = rate


def _each(optimizer: Any, value: Any) -> list[Any]:
    """One value for each parameter group."""
    values = list(value) if isinstance(value, list | tuple) else [value] * len(optimizer.param_groups)
    if len(values) != len(optimizer.param_groups):
        raise ValueError(f"Expected {len(optimizer.param_groups)} values, but got {len(values)}")
    return values


class LambdaLR(_LRScheduler):
    def __init__(self, optimizer: Any, lr_lambda: Any, last_epoch: int = -1) -> None:
        self.lr_lambdas = _each(optimizer, lr_lambda)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [base * factor(self.last_epoch) for base, factor in zip(self.base_lrs, self.lr_lambdas, strict=True)]


class StepLR(_LRScheduler):
    def __init__(self, optimizer: Any, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _rate(self, base: float) -> float:
        return base * self.gamma ** (self.last_epoch // self.step_size)


class MultiStepLR(_LRScheduler):
    def __init__(self, optimizer: Any, milestones: Sequence[int], gamma: float = 0.1, last_epoch: int = -1) -> None:
        if list(milestones) != sorted(milestones):
            raise ValueError("Milestones should be a list of increasing integers.")
        self.milestones, self.gamma = milestones, gamma
        super().__init__(optimizer, last_epoch)

    def _rate(self, base: float) -> float:
        return base * self.gamma ** sum(1 for milestone in self.milestones if milestone <= self.last_epoch)


class ExponentialLR(_LRScheduler):
    def __init__(self, optimizer: Any, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _rate(self, base: float) -> float:
        return base * self.gamma**self.last_epoch


class CosineAnnealingLR(_LRScheduler):
    def __init__(self, optimizer: Any, T_max: int, eta_min: float = 0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _rate(self, base: float) -> float:
        return self.eta_min + (base - self.eta_min) * math.cos(math.pi / 2 * self.last_epoch / self.T_max) ** 2


class ReduceLROnPlateau:
    def __init__(
        self,
        optimizer: Any,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: Any = 0,
        eps: float = 1e-8,
    ) -> None:
        if factor >= 1 or mode not in ("min", "max") or threshold_mode not in ("rel", "abs"):
            raise ValueError("factor must be below 1, mode 'min' or 'max', and threshold_mode 'rel' or 'abs'")
        self.optimizer = _checked(optimizer)
        self.mode, self.factor, self.patience, self.verbose = mode, factor, patience, verbose
        self.threshold, self.threshold_mode, self.cooldown, self.eps = threshold, threshold_mode, cooldown, eps
        self.min_lrs = _each(optimizer, min_lr)
        self.mode_worse, self.last_epoch = math.inf if mode == "min" else -math.inf, -1
        self._reset()

    def _reset(self) -> None:
        self.best, self.num_bad_epochs, self.cooldown_counter = self.mode_worse, 0, 0

    @property
    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def is_better(self, value: Any, best: float) -> Any:
        margin = self.threshold if self.mode == "max" else -self.threshold
        bar = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return value > bar if self.mode == "max" else value < bar

    def step(self, metrics: Any, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.num_bad_epochs += 1
        if self.is_better(metrics, self.best):
            self.best, self.num_bad_epochs = metrics, 0
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._reduce_lr(self.last_epoch)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0

    def _reduce_lr(self, epoch: int) -> None:
        for index, (group, least) in enumerate(zip(self.optimizer.param_groups, self.min_lrs, strict=False)):
            rate = max(group["lr"] * self.factor, least)
            if group["lr"] - rate > self.eps:
                group["lr"] = rate
                if self.verbose:
                    print(f"Epoch {epoch:5d}: reducing learning rate of group {index} to {rate:.4e}.")


NAMES: dict[str, Any] = {cls.__name__: cls for cls in (_LRScheduler, ReduceLROnPlateau, *_LRScheduler.__subclasses__())}
