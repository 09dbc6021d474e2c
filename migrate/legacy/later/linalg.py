"""The linear algebra that `torch.linalg` replaced."""

from __future__ import annotations

from operator import itemgetter
from typing import Any

import torch

from torch_migrate.legacy.later.table import Call, changed, operations, removed

_linalg: Any = torch.linalg


class _Pair(tuple[torch.Tensor, torch.Tensor]):
    """Like torch's own results, it names its items and is no namedtuple."""


class Solution(_Pair):
    solution, LU = property(itemgetter(0)), property(itemgetter(1))


class LeastSquares(_Pair):
    solution, QR = property(itemgetter(0)), property(itemgetter(1))


class Eigen(_Pair):
    eigenvalues, eigenvectors = property(itemgetter(0)), property(itemgetter(1))


def _as_columns(b: torch.Tensor) -> torch.Tensor:
    return b.unsqueeze(1) if b.dim() == 1 else b


@removed(*operations("gesv"), before=(1, 2))
@removed(*operations("solve"), since=(1, 1), before=(1, 12))
def solve(input: torch.Tensor, A: torch.Tensor) -> Solution:
    return Solution((_linalg.solve(A, _as_columns(input)), _linalg.lu_factor(A.detach())[0]))


@removed(*operations("potrf"), before=(1, 2))
def potrf(a: torch.Tensor, upper: bool = True) -> Any:
    """Only the triangle that it gives was read."""
    return _linalg.cholesky(a.mT).mT if upper else _linalg.cholesky(a)


@removed(*operations("potrs"), before=(1, 2))
def potrs(b: torch.Tensor, u: torch.Tensor, upper: bool = True) -> torch.Tensor:
    return torch.cholesky_solve(_as_columns(b), u, upper)


@removed(*operations("potri"), before=(1, 2))
def potri(u: torch.Tensor, upper: bool = True) -> torch.Tensor:
    return torch.cholesky_inverse(u, upper)


@removed(*operations("trtrs"), before=(1, 2))
def trtrs(
    b: torch.Tensor, A: torch.Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    system = A.mT if transpose else A
    solution = _linalg.solve_triangular(system, _as_columns(b), upper=upper != transpose, unitriangular=unitriangular)
    return solution, A.clone()


@removed(*operations("btrifact"), before=(1, 2))
def btrifact(A: torch.Tensor, pivot: bool = True) -> Any:
    return tuple(_linalg.lu_factor(A, pivot=pivot))


@removed(*operations("btrisolve"), before=(1, 2))
def btrisolve(b: torch.Tensor, LU_data: torch.Tensor, LU_pivots: torch.Tensor) -> Any:
    if b.dim() == 2:
        return _linalg.lu_solve(LU_data, LU_pivots, b.unsqueeze(2)).squeeze(2)
    return _linalg.lu_solve(LU_data, LU_pivots, b)


@removed("torch.btriunpack", before=(1, 2))
def btriunpack(LU_data: torch.Tensor, LU_pivots: torch.Tensor, *args: Any, **named: Any) -> Any:
    return tuple(torch.lu_unpack(LU_data, LU_pivots, *args, **named))


@removed(*operations("symeig"))
def symeig(input: torch.Tensor, eigenvectors: bool = False, upper: bool = True) -> Eigen:
    values, vectors = _linalg.eigh(input, "U" if upper else "L")
    return Eigen((values, vectors if eigenvectors else input.new_empty(0)))


@changed(*operations("symeig"), before=(1, 4))
def unwanted_eigenvectors_were_zeros(today: Call, input: torch.Tensor, *args: Any, **named: Any) -> Eigen:
    found = symeig(input, *args, **named)
    return found if found.eigenvectors.numel() else Eigen((found.eigenvalues, torch.zeros_like(input)))


@removed(*operations("eig"), before=(1, 13))
def eig(input: torch.Tensor, eigenvectors: bool = False) -> Eigen:
    """Of a conjugate pair of vectors, the first column held the real part, and the second the imaginary."""
    values, vectors = _linalg.eig(input)
    columns = torch.where(values.imag < 0, -vectors.imag, vectors.real)
    return Eigen((torch.view_as_real(values).clone(), columns if eigenvectors else input.new_empty(0)))


@removed(*operations("gels"), before=(1, 3))
@removed(*operations("lstsq"), since=(1, 2), before=(1, 13))
def lstsq(input: torch.Tensor, A: torch.Tensor) -> LeastSquares:
    """Below the solution stood the residual, in the basis of the factorisation."""
    b, (rows, unknowns) = _as_columns(input), A.shape
    if rows < unknowns:
        return LeastSquares((_linalg.pinv(A) @ b, torch.geqrf(A.mT)[0].mT))
    factors, scales = torch.geqrf(A)
    rotated = torch.ormqr(factors, scales, b, transpose=True)
    solution = _linalg.solve_triangular(factors[:unknowns], rotated[:unknowns], upper=True)
    return LeastSquares((torch.cat([solution, rotated[unknowns:]]), factors))


@removed("torch.matrix_rank", before=(1, 13))
def matrix_rank(input: torch.Tensor, tol: float | None = None, symmetric: bool = False) -> Any:
    return _linalg.matrix_rank(input, atol=tol, hermitian=symmetric)
