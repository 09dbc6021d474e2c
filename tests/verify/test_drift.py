"""Rounding errors that training has grown are not blamed on the migration, and faults do not pass for them."""

import pytest

from torch_migrate.verify.model import Result, Tolerance
from torch_migrate.verify.text import as_text

# With a rate of 1 this is the logistic map, w = r * w * (1 - w), which is chaotic at r = 3.9 and settles at 2.5.
TRAINING = """
w = nn.Parameter(torch.Tensor([0.2, 0.3, 0.6]))
optimizer = torch.optim.SGD([w], lr=1)
for step in range(1, 61):
    optimizer.zero_grad()
    (w ** 2 / 2 - {r} * (w ** 2 / 2 - w ** 3 / 3)).sum().backward()
    optimizer.step()
    w.data.mul_({factor})
"""
ROUNDED = "1 + 2e-7"


@pytest.fixture
def trained(check):
    def run(r, factor, **settings):
        return check(TRAINING.format(r=r, factor=1), TRAINING.format(r=r, factor=factor), **settings)

    return run


@pytest.mark.parametrize("release", [(0, 3), (2, 0)])
def test_the_answer_says_how_far_the_runs_can_be_compared(trained, release):
    verdict = trained(3.9, ROUNDED, release=release)
    assert (verdict.result, verdict.exit_status) == (Result.UNKNOWN, 2), as_text(verdict)
    cause, _, steps = verdict.devices[0].reason.partition("; try --steps ")
    assert "rounding errors" in cause
    assert trained(3.9, ROUNDED, release=release, steps=int(steps)).result is Result.EQUIVALENT


@pytest.mark.parametrize(
    ("r", "factor"),
    [
        pytest.param(2.5, "1 + 1e-7 * 1.3 ** step", id="it grows slowly, in stable training"),
        pytest.param(3.9, "1.01 if step == 50 else 1", id="it comes late, after runs that were the same"),
        pytest.param(3.9, f"0.5 if step == 11 else {ROUNDED}", id="it is far larger than rounding has become"),
    ],
)
def test_a_fault_still_differs(trained, r, factor):
    verdict = trained(r, factor)
    assert verdict.result is Result.DIFFERS, as_text(verdict)


def test_a_given_tolerance_is_final(trained):
    assert trained(3.9, ROUNDED, tolerance=Tolerance(rtol=1e-3)).result is Result.DIFFERS
