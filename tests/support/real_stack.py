"""`make test-fastai` installs the libraries around torch and sets this variable. Then nothing may be skipped."""

import importlib.util
import os

import pytest

IS_INSTALLED = bool(os.environ.get("TORCH_MIGRATE_REAL_STACK"))


def require(*packages):
    missing = [name for name in packages if not importlib.util.find_spec(name)]
    if missing and not IS_INSTALLED:
        pytest.skip(f"needs {', '.join(missing)}: see `make test-fastai`")
