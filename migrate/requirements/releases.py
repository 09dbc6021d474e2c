"""Which releases of well-known packages still work. No index is asked, so this is all that is known of them."""

from __future__ import annotations

from typing import NamedTuple


class Floors(NamedTuple):
    oldest: str  # Anything before it fails on Python 3.10, or beside torch 2.6.
    current: str  # From here on it works with Python 3.12 and NumPy 2 too. A pin is raised to this.


def _table(rows: str) -> dict[str, Floors]:
    cells = (row.split() for row in rows.replace("\n", ",").split(",") if row.strip())
    return {name: Floors(versions[0], versions[-1]) for name, *versions in cells}


# These have to move together. A pin below the oldest release of one shows that its whole file is out of date.
STACK = _table("""
    torch 2.6, torchvision 0.21, torchaudio 2.6, python 3.10
    numpy 1.21 2.0, scipy 1.7 1.13, pandas 1.3 2.2, scikit-learn 1.0 1.5, pillow 8.4 10.0, matplotlib 3.5 3.9
""")

_BUILT_ON_NUMPY = _table("""
    h5py 3.6 3.11, scikit-image 0.19 0.23, opencv-python 4.5 4.10, opencv-python-headless 4.5 4.10
    opencv-contrib-python 4.5 4.10, spacy 3.2 3.8, thinc 8.0 8.3, gensim 4.2 4.4, numba 0.55 0.60, llvmlite 0.38 0.43
    pyarrow 6.0 16.0, statsmodels 0.13 0.14.2, tables 3.7 3.10, numexpr 2.8 2.10, pywavelets 1.2 1.6
    pycocotools 2.0.4 2.0.8, librosa 0.9 0.10.2, seaborn 0.11 0.13, imageio 2.9 2.34, networkx 2.6 3.0
    tensorflow 2.8 2.18, keras 2.8 3.5, tensorboard 2.8 2.18, tensorboardx 2.1 2.6, onnx 1.12 1.17, xgboost 1.5 2.1
    lightgbm 3.3 4.4, faiss-cpu 1.7.2 1.9, shapely 1.8 2.0.4, plotnine 0.8 0.13
    pytorch-lightning 1.5 2.0, transformers 4.12 4.41, tokenizers 0.11 0.19
""")

_COMPILED = _table("""
    cffi 1.15 1.17, pyyaml 5.3 6.0.1, markupsafe 2.0 2.1.3, cython 0.29.24 3.0, lxml 4.6.3 5.0, psutil 5.8 5.9.4
    pyzmq 22.3 25.1.1, tornado 6.1 6.4, kiwisolver 1.3.2 1.4.5, protobuf 3.19 4.25, grpcio 1.41 1.59, lmdb 1.3 1.5
    gevent 21.8 23.9, greenlet 1.1 3.0, psycopg2 2.9 2.9.9, psycopg2-binary 2.9.2 2.9.9, regex 2021.8 2023.10
    ujson 4.2 5.8, msgpack 1.0.3 1.0.6, sentencepiece 0.1.96 0.2, editdistance 0.6 0.8, cryptography 3.4 41.0
    python-levenshtein 0.12.2 0.23, cytoolz 0.11.2 0.12.2, wrapt 1.13 1.16, coverage 5.0 7.3, aiohttp 3.8 3.9
    pygame 2.0.2 2.5.2, pyqt5 5.15, jsonnet 0.17 0.20, fasttext 0.9.2 0.9.3, soundfile 0.10 0.12
""")

# Their old releases use what Python has removed, or are refused by the packages above.
_PURE = _table("""
    six 1.13 1.16, python-dateutil 2.7 2.8.2, pytz 2020.1, pyparsing 2.3.1 3.0, cycler 0.10, jinja2 2.11.3 3.1
    typing-extensions 4.10, sympy 1.13.1, filelock 3.0, fsspec 2021.4, packaging 20.0 23.0, setuptools 58.0 68.0
    pip 21.2 23.2, wheel 0.37 0.41, joblib 1.0 1.2, tqdm 4.38, requests 2.25 2.31, urllib3 1.26 1.26.16
    future 0.18 1.0, nltk 3.6 3.8, beautifulsoup4 4.9, html5lib 1.1, bleach 3.3 6.0, click 7.1 8.0, attrs 19.2 22.2
    flask 2.0 2.3, flask-cors 3.0.9, werkzeug 2.0 2.3.7, itsdangerous 2.0 2.1.2, dill 0.3.4 0.3.7, tabulate 0.8.7
    cloudpickle 2.0 3.0, pyhocon 0.3.60, pygments 2.7 2.16, decorator 4.4, absl-py 1.0, markdown 3.3 3.4
    ipython 7.28 8.16, ipykernel 6.4 6.25, ipywidgets 7.6 8.0, notebook 6.4 7.0, jupyterlab 3.2 4.0, traitlets 5.0 5.10
    nbconvert 6.2 7.0, nbformat 5.1 5.7, jedi 0.18, prompt-toolkit 3.0 3.0.41
    pytest 6.2.5 7.4, pytest-cov 2.12 4.1, pylint 2.11 3.0, mypy 0.920 1.6, flake8 4.0 6.1, sphinx 4.2 7.0
    sphinx-rtd-theme 1.0 1.3, numpydoc 1.1 1.6
""")

# Code for their old releases often fails on today's, and no rule rewrites it.
CHANGED_API = frozenset("tensorflow keras gensim transformers pytorch-lightning librosa networkx flask".split())

FLOORS = STACK | _BUILT_ON_NUMPY | _COMPILED | _PURE
