"""Every row of the tables of names is held against the installed library."""

import functools
import importlib
import pkgutil
import sys
import warnings

import pytest

from support.real_stack import require
from torch_migrate.transforms.ruleset.renames import Moved

# They still work today, but warn only when they are called or when something is taken from them.
WARN_LATER = (
    "numpy.row_stack",
    "tqdm.tqdm_notebook",
    "tqdm.tnrange",
    "scipy.interpolate.interp2d",
    "scipy.ndimage.",
    "scipy.sparse.",
)
HOMES = {
    "python_names": (),
    "numpy_names": (),
    "scipy_names": (),
    "pandas_names": ("pandas",),
    "sklearn_names": ("sklearn",),
    "torchvision_names": ("torchvision",),
    "display_names": ("PIL", "matplotlib", "seaborn", "tqdm", "IPython"),
}


@functools.cache
def table(home):
    require(*HOMES[home])
    return importlib.import_module(f"torch_migrate.transforms.rules.stack.{home}").TABLE


def works_quietly(dotted):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            pkgutil.resolve_name(dotted)
        except (ImportError, AttributeError, Warning):
            return False
    return True


@pytest.mark.parametrize("home", HOMES)
def test_new_names_exist(home):
    targets = {fate.target for fate in table(home).values() if isinstance(fate, Moved)}
    assert {target for target in targets if not works_quietly(target)} == set()


@pytest.mark.parametrize("home", HOMES)
def test_old_names_fail_or_warn(home):
    if home == "python_names" and sys.version_info < (3, 13):
        pytest.skip("some of these names last until Python 3.13")
    old = [name for name in table(home) if not name.startswith((*WARN_LATER, "distutils"))]  # setuptools has a copy.
    assert [name for name in old if works_quietly(name)] == []
