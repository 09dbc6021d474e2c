"""scikit-learn: the rules need only to know which class an object is of."""

from __future__ import annotations

from torch_migrate.transforms.models.library import Library, makes_object

LIBRARY = Library(packages=("sklearn",), families={r"(sklearn\.[\w.]+\.[A-Z]\w*)": makes_object})
