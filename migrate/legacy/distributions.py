"""The three distributions that there were. None checked its arguments."""

from __future__ import annotations

import math
from typing import Any

from torch_migrate.legacy.packages import old_torch
from torch_migrate.legacy.values import Value


def _tiled(value: Any, n: int) -> Any:
    value = value if isinstance(value, Value) else old_torch().Tensor([value])
    return value.expand(n, *value.size())


class Distribution:
    def sample(self) -> Any:
        raise NotImplementedError

    def sample_n(self, n: int) -> Any:
        raise NotImplementedError

    def log_prob(self, value: Any) -> Any:
        raise NotImplementedError


class Bernoulli(Distribution):
    def __init__(self, probs: Any) -> None:
        self.probs = probs

    def sample(self) -> Any:
        return self.probs.bernoulli()

    def sample_n(self, n: int) -> Any:
        return _tiled(self.probs, n).bernoulli()

    def log_prob(self, value: Any) -> Any:
        """The value was an index, so a fraction was cut off."""
        logs = old_torch().stack([1 - self.probs, self.probs]).log()
        return logs.gather(0, value.long().unsqueeze(0)).squeeze(0)


class Categorical(Distribution):
    def __init__(self, probs: Any) -> None:
        if probs.dim() not in (1, 2):
            raise ValueError("probs must be 1D or 2D")
        self.probs = probs

    def sample(self) -> Any:
        return self.probs.multinomial(1, True).squeeze(-1)

    def sample_n(self, n: int) -> Any:
        return self.sample().expand(1, 1) if n == 1 else self.probs.multinomial(n, True).t()

    def log_prob(self, value: Any) -> Any:
        shares = self.probs / self.probs.sum(-1, keepdim=True)
        if shares.dim() == 1:
            return shares.gather(0, value).log()
        return shares.gather(1, value.unsqueeze(-1)).squeeze(1).log()


class Normal(Distribution):
    def __init__(self, mean: Any, std: Any) -> None:
        self.mean, self.std = mean, std

    def sample(self) -> Any:
        return old_torch().normal(self.mean, self.std)

    def sample_n(self, n: int) -> Any:
        return old_torch().normal(_tiled(self.mean, n), _tiled(self.std, n))

    def log_prob(self, value: Any) -> Any:
        log_std = self.std.log() if isinstance(self.std, Value) else math.log(self.std)
        return -0.5 * ((value - self.mean) / self.std) ** 2 - log_std - 0.5 * math.log(2 * math.pi)


NAMES: dict[str, Any] = {cls.__name__: cls for cls in (Distribution, Bernoulli, Categorical, Normal)}
