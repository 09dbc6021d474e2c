"""L-BFGS with a fixed step. It stopped on the sum of the gradient's or the move's magnitudes, not on the largest."""

from __future__ import annotations

from typing import Any

from torch_migrate.legacy.dispatch import Call
from torch_migrate.legacy.ops.shapes import cat
from torch_migrate.legacy.optim import Optimizer, Options, dense

_LEAST_CURVATURE = 1e-10


def _direction(gradient: Any, history: list[tuple[Any, Any]]) -> Any:
    """The two-loop recursion, over pairs of a move and the change of gradient that it caused."""
    direction, weights = -gradient, []
    for move, change in reversed(history):
        weights.append(move.dot(direction) / change.dot(move))
        direction.add_(-weights[-1], change)
    if history:
        move, change = history[-1]
        direction.mul_(change.dot(move) / change.dot(change))
    for move, change in history:
        direction.add_(weights.pop() - change.dot(direction) / change.dot(move), move)
    return direction


class LBFGS(Optimizer):
    def __init__(
        self,
        params: Any,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-5,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: Any = None,
    ) -> None:
        limits = {"max_iter": max_iter, "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval}
        tolerances = {"tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change}
        method = {"history_size": history_size, "line_search_fn": line_search_fn}
        super().__init__(params, {"lr": lr, **limits, **tolerances, **method})
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS doesn't support per-parameter options (parameter groups)")

    def step(self, closure: Call) -> Any:
        """The first loss: as a Variable, or as a number if the gradient was already small enough."""
        (group,) = self.param_groups
        state = self.state["global_state"] = {"func_evals": 0, "n_iter": 0, "history": []} | self.state["global_state"]
        first, gradient = self._evaluate(closure, state)
        loss, tolerance = first.data[0], group["tolerance_change"]
        if gradient.abs().sum() <= group["tolerance_grad"]:
            return loss
        if group["line_search_fn"] is not None:
            raise RuntimeError("line search function is not supported yet")
        for iteration in range(1, group["max_iter"] + 1):
            slope = self._advance(gradient, state, group)
            if iteration == group["max_iter"]:
                break
            latest, gradient = self._evaluate(closure, state)
            if iteration + 1 >= group["max_eval"] or gradient.abs().sum() <= group["tolerance_grad"]:
                break
            if slope > -tolerance or state["move"].abs().sum() <= tolerance or abs(latest.data[0] - loss) < tolerance:
                break
            loss = latest.data[0]
        return first

    def _evaluate(self, closure: Call, state: Options) -> tuple[Any, Any]:
        loss = closure()
        state["func_evals"] += 1
        parts = (p.data.clone().zero_() if p.grad is None else dense(p.grad.data) for p in self._parameters())
        return loss, cat([part.contiguous().view(-1) for part in parts])

    def _advance(self, gradient: Any, state: Options, group: Options) -> Any:
        """Make one move, and return the derivative of the loss along its direction."""
        state["n_iter"] += 1
        size = group["lr"]
        if state["n_iter"] == 1:
            size *= min(1, 1 / gradient.abs().sum())
        else:
            change = gradient - state["prev_flat_grad"]
            if change.dot(state["move"]) > _LEAST_CURVATURE:
                state["history"] = [*state["history"], (state["move"], change)][-group["history_size"] :]
        direction = _direction(gradient, state["history"])
        state.update(prev_flat_grad=gradient, move=direction * size)
        start = 0
        for parameter in self._parameters():
            parameter.data.add_(state["move"][start : start + parameter.numel()].view_as(parameter.data))
            start += parameter.numel()
        return gradient.dot(direction)
