"""The libraries that never give a tensor. What comes from them needs no look from the user, however little is known."""

from __future__ import annotations

from torch_migrate.transforms.domain.values import NO_TENSOR
from torch_migrate.transforms.models.library import ObjectModel, gives

_PACKAGES = frozenset(
    """
    argparse codecs configparser csv datetime glob gzip io json logging math multiprocessing.cpu_count os pathlib
    random re shutil string struct subprocess sys tempfile time xml yaml builtins.open builtins.input
    PIL cv2 gym h5py imageio librosa matplotlib networkx nltk numpy pandas scipy skimage sklearn spacy
    """.split()
)


def gives_no_tensors(dotted: str) -> bool:
    return dotted in _PACKAGES or dotted.partition(".")[0] in _PACKAGES


_no_tensor = gives(NO_TENSOR)
OBJECT = ObjectModel(call=_no_tensor, attribute=_no_tensor, method=_no_tensor, element=_no_tensor)
