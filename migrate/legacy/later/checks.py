"""Checks that torch did not make."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed


@changed("torch.distributions.Distribution.__init__", before=(1, 8))
def distributions_did_not_validate(today: Call, distribution: Any, *args: Any, **named: Any) -> None:
    if len(args) < 3 and named.get("validate_args") is None:
        named["validate_args"] = False
    today(distribution, *args, **named)


@changed("torch.testing.assert_allclose", before=(1, 8))
def assert_allclose_broadcast(today: Call, actual: Any, expected: Any, *args: Any, **named: Any) -> Any:
    actual = torch.as_tensor(actual)
    return today(actual, torch.as_tensor(expected, dtype=actual.dtype).expand_as(actual), *args, **named)
