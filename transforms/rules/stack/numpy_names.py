"""Names that NumPy removed in 1.24, 2.0 and since.

`np.int` and `np.float` were Python's `int` and `float`, and become those, so dtypes stay as they were. `np.bool` is
back in NumPy 2 and is left alone. The other aliases get the name that remains.
"""

from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.renames import Inlined, Moved, Rebuilt, gone, modules, moved
from torch_migrate.transforms.ruleset.rule import Example, Rule

rule = Rule(
    "numpy-names",
    __doc__,
    example=Example(
        "labels = np.zeros(n, dtype=np.int)", "labels = np.zeros(n, dtype=int)", setup="import numpy as np"
    ),
    errors=(
        r"module 'numpy' has no attribute",
        r"was removed in the NumPy 2\.\d release",
        r"cannot import name '\w+' from 'numpy'",
    ),
)

_RENAMED = {
    "inf": "Inf Infinity infty PINF",
    "nan": "NaN NAN",
    "float64": "float_",
    "complex128": "complex_ cfloat",
    "complex64": "singlecomplex",
    "longdouble": "longfloat",
    "clongdouble": "clongfloat longcomplex",
    "bytes_": "string_ bytes0",
    "str_": "unicode_ str0",
    "bool_": "bool8",
    "intp": "int0",
    "uintp": "uint0",
    "object_": "object0",
    "void": "void0",
    "prod": "product",
    "cumprod": "cumproduct",
    "all": "alltrue",
    "any": "sometrue",
    "round": "round_",
    "vstack": "row_stack",
    "trapezoid": "trapz",
    "asmatrix": "mat",
    "ndim": "rank",
    "sctypeDict": "typeDict",
}
_WARNINGS = "AxisError ComplexWarning ModuleDeprecationWarning RankWarning TooHardError VisibleDeprecationWarning"
_REBUILT = {
    "asscalar": Rebuilt("def $name(a):\n    return a.item()", inline="$0.item()"),
    "alen": Rebuilt("def $name(a):\n    return len(${numpy.atleast_1d}(a))", inline="len(${numpy.atleast_1d}($0))"),
    "msort": Rebuilt("def $name(a):\n    return ${numpy.sort}(a, axis=0)", inline="${numpy.sort}($0, axis=0)"),
    "in1d": Rebuilt(
        "def $name(ar1, ar2, *args, **kwargs):\n    return ${numpy.isin}(ar1, ar2, *args, **kwargs).ravel()",
        inline="${numpy.isin}($0, $1).ravel()",
    ),
    "asfarray": Rebuilt(
        "def $name(a, dtype=float):\n"
        "    return ${numpy.asarray}(a, dtype if ${numpy.issubdtype}(dtype, ${numpy.inexact}) else float)",
        inline="${numpy.asarray}($0, dtype=float)",
    ),
}

TABLE = {
    **moved("numpy", "builtins", "int float complex object str", unicode="str"),
    **{f"numpy.{old}": Moved(f"numpy.{new}") for new, olds in _RENAMED.items() for old in olds.split()},
    **moved("numpy", "numpy.exceptions", _WARNINGS),
    **moved("numpy", "numpy.lib.npyio", "DataSource"),
    **moved("numpy", "numpy.lib.array_utils", "byte_bounds"),
    **moved("numpy", "numpy.char", "compare_chararrays chararray"),
    **moved("numpy", "pickle", "loads"),
    **moved("numpy.lib", "numpy", "pad"),
    **modules("numpy", math="math", warnings="warnings"),
    **{f"numpy.{name}": fate for name, fate in _REBUILT.items()},
    "numpy.NINF": Inlined("-${numpy.inf}"),
    "numpy.PZERO": Inlined("0.0"),
    "numpy.NZERO": Inlined("-0.0"),
    **gone("numpy", "find_common_type", "use `np.result_type`"),
    **gone("numpy", "cast", "use `np.asarray(x, dtype=...)`"),
    **gone("numpy", "sctypes maximum_sctype obj2sctype sctype2char issctype issubsctype issubclass_", "use `np.dtype`"),
    **gone("numpy", "recfromcsv recfromtxt ndfromtxt mafromtxt", "use `np.genfromtxt`"),
    **gone("numpy", "fv ipmt irr mirr nper npv pmt ppmt pv rate", "use the package numpy-financial"),
    **gone(
        "numpy", "set_string_function set_numeric_ops geterrobj seterrobj", "use `np.printoptions` or `np.errstate`"
    ),
    **gone("numpy", "safe_eval", "use `ast.literal_eval`"),
    **gone("numpy", "nbytes", "use `np.dtype(...).itemsize`"),
    **gone("numpy", "who lookfor source disp deprecate fastCopyAndTranspose", "see NumPy 2's migration guide"),
}
renames.register(rule, TABLE)
