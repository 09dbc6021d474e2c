"""tqdm: a loop over a progress bar gives what a loop over its argument does."""

from __future__ import annotations

from torch_migrate.transforms.models.library import Library, first_argument

LIBRARY = Library(
    packages=("tqdm",),
    functions=dict.fromkeys(("tqdm.tqdm", "tqdm.tqdm_notebook", "tqdm.auto.tqdm"), first_argument),
)
