"""Packages that cannot stay in a list of requirements, and what takes their place."""

from __future__ import annotations

import re
from typing import NamedTuple

from torch_migrate.sources.listings.specs import normalised
from torch_migrate.transforms.rules.stack import _torchtext
from torch_migrate.transforms.rules.stack.dead_package import DEAD


class Wanted(NamedTuple):
    """A requirement that is to be written."""

    name: str
    versions: str = ""

    def __str__(self) -> str:
        return self.name + self.versions


# Each provides the same module as the package that it replaces.
SUCCESSORS = {
    "bcolz": Wanted("bcolz-zipline"),
    "torchtext": Wanted("torchtext", f"=={_torchtext.LAST_WITH_FIELD}"),
    "sklearn": Wanted("scikit-learn"),
    "skimage": Wanted("scikit-image"),
    "cv2": Wanted("opencv-python"),
    "opencv": Wanted("opencv-python"),
    "yaml": Wanted("pyyaml"),
    "pil": Wanted("pillow"),
    "tensorflow-gpu": Wanted("tensorflow"),
    "tensorflow-tensorboard": Wanted("tensorboard"),
    "tensorboard-pytorch": Wanted("tensorboardX"),
    "msgpack-python": Wanted("msgpack"),
    "pycrypto": Wanted("pycryptodome"),
    "faiss": Wanted("faiss-cpu"),
    "visdom": Wanted("visdom", "!=0.1.8.*,!=0.2.*"),  # Those no longer build, and 0.3 needs Python 3.12.
}
# For code that takes four values from `step`. Later releases give five, or fail on NumPy 2.
OLD_GYM = Wanted("gym", "==0.23.1")
OLD_TORCHTEXT = Wanted("torchtext", f"=={_torchtext.LAST_WITH_TENSOR_TYPE}")
# conda-forge has these under their old names.
ALIVE_IN_CONDA = frozenset({"faiss", "tensorflow-gpu", "visdom", "yaml"})

# torchtext 0.9 moved the old classes away. Each release from then on is built for one torch, and the last for 2.3.
LATER_TORCHTEXT = "0.9"
LATER_TORCHTEXT_ADVICE = "its last release needs torch 2.3; torchtext==0.6.0 has the classes of `torchtext.legacy`"

OLD_FASTAI_ADVICE = "put a copy of fastai 0.7 in the project, and migrate it with the rest"

# What to do instead, by the name of the module. Those of the rule `dead-package` are added to these.
_ADVICE = {
    "warpctc_pytorch": "use nn.CTCLoss",
    "torch_baidu_ctc": "use nn.CTCLoss",
    "tensorboard_logger": "use torch.utils.tensorboard",
    "pycrayon": "use torch.utils.tensorboard",
    "theano": "its fork is PyTensor",
    "lasagne": "it needs Theano",
    "kaggle_cli": "use the package kaggle",
    "flake8_mypy": "run mypy itself",
    "python_coveralls": "use the package coveralls",
}
DEAD_ENDS = {normalised(module): advice for module, advice in (_ADVICE | DEAD).items() if module not in SUCCESSORS}
DEAD_ENDS["pytorch-qrnn"] = DEAD_ENDS["torchqrnn"]


def _names(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


# Reasons to drop a requirement, each with the names that it holds for.
NEVER_INSTALLS = {"not on PyPI": _names("pkg-resources distribute")}
# These too, unless the file already asks for today's torch.
BACKPORTS = {
    "part of Python 3": _names("""
        enum34 futures functools32 typing dataclasses pathlib ipaddress subprocess32 ordereddict wsgiref asyncio
        backports(-(abc|shutil-get-terminal-size|ssl-match-hostname|weakref|functools-lru-cache|lzma))?
    """),
}
# These only in a file that is out of date.
BROUGHT_BY_OTHERS = {
    "torch brings its own CUDA": _names(r"""
        cuda\d+ magma-cuda\d+ cudatoolkit cudnn nccl pytorch-cuda pytorch-mutex cpuonly nvidia-.*-cu1[12] triton
        torchtriton
    """),
}
# And these only in a list of all that one machine had installed.
OF_ONE_MACHINE = {
    "only old releases needed it": _names("""
        typed-ast scandir pathlib2 singledispatch funcsigs linecache2 traceback2 unittest2 configparser
        msgpack-numpy wincertstore win-unicode-console
    """),
    "it came with the system or with Anaconda": _names("""
        python-apt python-debian command-not-found unattended-upgrades ufw ubuntu-.* language-selector ssh-import-id
        apturl cloud-init pygobject pycups systemd-python dbus-python mkl-(fft|random|service) anaconda(-.*)?
        conda(-.*)? navigator-updater clyent
    """),
    "`python -m spacy download` gets today's model": _names(r"[a-z]{2}-(core|ent|vectors)-\w+-(sm|md|lg)"),
}
# An export names the builds of these that went with the old Python, some under names that conda-forge does not use.
CONDA_LIBRARIES = {
    "conda chooses it": _names(r"""
        -.* blas mkl(-.*)? intel-openmp openblas libopenblas libgcc(-ng)? libstdcxx-ng libgfortran(-ng)? libgomp
        ld-impl-.* libcxx libcxxabi libedit libffi libiconv libpng libtiff libxml2 libxcb libuuid libsodium
        libprotobuf libuv libwebp(-base)? ncurses readline openssl sqlite tk xz zlib zstd lz4-c bzip2 ca-certificates
        jpeg jbig freetype fontconfig expat icu pcre glib dbus gstreamer gst-plugins-base qt sip gmp zeromq hdf5 yaml
        numpy-base python-abi vc vs\d+-runtime icc-rt
    """),
}
# Today's packages conflict with these, at any version.
CONDA_CONFLICTS = {"conda chooses it": _names("jpeg qt")}

# They get no new builds of torch.
DEAD_CHANNELS = frozenset({"pytorch", "soumith", "peterjc123"})
LIVE_CHANNEL = "conda-forge"
