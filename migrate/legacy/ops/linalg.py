"""Matrix products, with their factors in front, and the LAPACK functions under their old names."""

from __future__ import annotations

from typing import Any

import torch

from torch_migrate.legacy.dispatch import FUNCTIONS, Call, add_method, define, lift, native, operation, same_type
from torch_migrate.legacy.errors import unmodelled
from torch_migrate.legacy.ops.reductions import dot
from torch_migrate.legacy.values import Raw


def _product(name: str) -> Call:
    """addmm(beta, x, alpha, a, b) as a function, x.addmm(beta, alpha, a, b) as a method; a lone factor is beta."""

    def apply(on_variables: bool, *args: Any, **named: Any) -> Any:
        factors = [x for x in args if not isinstance(x, Raw)]
        if len(factors) > 2:
            raise TypeError(f"{name} received an invalid combination of arguments")
        first, *rest = (x for x in args if isinstance(x, Raw))
        same_type(first, *rest)
        return getattr(torch, name)(first, *rest, **dict(zip(("beta", "alpha"), factors, strict=False)), **named)

    return apply


for _name in ("addmm", "addmv", "addr", "addbmm", "baddbmm"):
    define(_name, _product(_name), in_place=True)
for _name in ("mm", "mv", "bmm", "ger", "inverse", "diag", "geqrf", "orgqr", "ormqr"):
    define(_name, native(_name))
for _name in ("tril", "triu", "renorm"):
    define(_name, native(_name), in_place=True)
for _name in ("spmm", "dsmm"):
    FUNCTIONS[_name] = lift(_name, native("mm"))
for _name in ("btrifact", "btrisolve", "btriunpack", "pstrf", "hsmm", "smm", "saddmm", "sspaddmm"):
    FUNCTIONS[_name] = unmodelled(f"torch.{_name}")
    add_method(_name, FUNCTIONS[_name])


def _columns(right_side: Raw) -> Raw:
    return right_side.unsqueeze(1) if right_side.dim() == 1 else right_side


@operation("matmul")
def _matmul(on_variables: bool, input: Raw, other: Raw) -> Any:
    return dot(on_variables, input, other) if input.dim() == other.dim() == 1 else torch.matmul(input, other)


@operation("cross")
def _cross(on_variables: bool, input: Raw, other: Raw, dim: int = -1) -> Any:
    return torch.linalg.cross(input, other, dim=list(input.shape).index(3) if dim < 0 else dim)


@operation("gesv")
def _gesv(on_variables: bool, input: Raw, A: Raw) -> Any:
    return torch.linalg.solve(A, _columns(input)), torch.linalg.lu_factor(A.detach())[0]


@operation("gels")
def _gels(on_variables: bool, input: Raw, A: Raw) -> Any:
    """The solution; for a tall A, followed by rows whose squares sum to the residual."""
    right = _columns(input)
    rows, columns = A.shape
    if rows < columns:
        return torch.linalg.pinv(A) @ right, torch.geqrf(A.detach().t())[0].t()
    factors, scales = torch.geqrf(A.detach())
    residual = torch.ormqr(factors, scales, right.detach(), transpose=True)[columns:]
    return torch.cat([torch.linalg.lstsq(A, right, driver="gels").solution, residual]), factors


@operation("potrf")
def _potrf(on_variables: bool, input: Raw, upper: bool = True) -> Any:
    """It read one triangle. Whichever that was, the whole gradient went to the lower one."""
    read = input.detach().t() if upper else input.detach()
    if input.requires_grad:
        mirrored = input.tril() + input.tril(-1).t()
        read = read + (mirrored - mirrored.detach())
    factor = torch.linalg.cholesky(read)
    return factor.t() if upper else factor


@operation("potrs")
def _potrs(on_variables: bool, input: Raw, factor: Raw, upper: bool = True) -> Raw:
    return torch.cholesky_solve(_columns(input), factor, upper)


@operation("potri")
def _potri(on_variables: bool, input: Raw, upper: bool = True) -> Raw:
    return torch.cholesky_inverse(input, upper)


@operation("trtrs")
def _trtrs(
    on_variables: bool, input: Raw, A: Raw, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    matrix, upper = (A.t(), not upper) if transpose else (A, upper)
    return torch.linalg.solve_triangular(matrix, _columns(input), upper=upper, unitriangular=unitriangular), A.clone()


@operation("symeig")
def _symeig(on_variables: bool, input: Raw, eigenvectors: bool = False, upper: bool = True) -> Any:
    values, vectors = torch.linalg.eigh(input, "U" if upper else "L")
    return values, vectors if eigenvectors else torch.zeros_like(vectors)


@operation("eig")
def _eig(on_variables: bool, input: Raw, eigenvectors: bool = False) -> Any:
    """A conjugate pair of vectors was stored as its real part, then its imaginary part."""
    values, vectors = torch.linalg.eig(input)
    packed = torch.where(values.imag < 0, -vectors.imag, vectors.real)
    return torch.view_as_real(values), packed if eigenvectors else input.new_empty(0)


@operation("svd")
def _svd(on_variables: bool, input: Raw, some: bool = True) -> Any:
    left, values, right = torch.linalg.svd(input, full_matrices=not some)
    return left, values, right.t()


@operation("qr")
def _qr(on_variables: bool, input: Raw) -> Any:
    return torch.linalg.qr(input)
