"""The removed solvers in terms of today's, for the uses that no single expression can replace."""

from torch_migrate.transforms.ruleset.edits import Helper

SOLVE = Helper(
    "_solve",
    '''
def $name(B, A):
    """The X for which A X = B, and the LU factors of A."""
    LU, pivots = ${torch.linalg.lu_factor}(A)
    return ${torch.linalg.lu_solve}(LU, pivots, B.unsqueeze(1) if B.dim() == 1 else B), LU
''',
)
TRIANGULAR = Helper(
    "_triangular_solve",
    '''
def $name(b, A, upper=True, transpose=False, unitriangular=False):
    """The X for which A X = b, where A is triangular, and a copy of A."""
    b = b.unsqueeze(1) if b.dim() == 1 else b
    matrix, upper = (A.mT, not upper) if transpose else (A, upper)
    return ${torch.linalg.solve_triangular}(matrix, b, upper=upper, unitriangular=unitriangular), A.clone()
''',
)
LEAST_SQUARES = Helper(
    "_least_squares",
    '''
def $name(B, A):
    """The solution, above rows whose squares sum to the residual; and the QR factors of A."""
    B = B.unsqueeze(1) if B.dim() == 1 else B
    QR, tau = ${torch.geqrf}(A)
    residual = ${torch.ormqr}(QR, tau, B, transpose=True)[A.size(1):]
    return ${torch.cat}([${torch.linalg.lstsq}(A, B, driver="gels").solution, residual]), QR
''',
)
EIG = Helper(
    "_eig",
    '''
def $name(a, eigenvectors=False):
    """Eigenvalues as (real, imaginary) rows. Two conjugate vectors share two real columns."""
    values, vectors = ${torch.linalg.eig}(a)
    vectors = ${torch.where}(values.imag < 0, -vectors.imag, vectors.real)
    return ${torch.view_as_real}(values), vectors if eigenvectors else a.new_empty(0)
''',
)
LU_SOLVE = Helper(
    "_lu_solve",
    '''
def $name(b, LU_data, LU_pivots):
    """Solve from LU factors. `b` holds one vector, or one matrix, for each system."""
    if b.dim() < LU_data.dim():
        return ${torch.linalg.lu_solve}(LU_data, LU_pivots, b.unsqueeze(-1)).squeeze(-1)
    return ${torch.linalg.lu_solve}(LU_data, LU_pivots, b)
''',
)
COLUMNS = Helper(
    "_columns",
    '''
def $name(b):
    """A right-hand side as a matrix."""
    return b.unsqueeze(1) if b.dim() == 1 else b
''',
)
