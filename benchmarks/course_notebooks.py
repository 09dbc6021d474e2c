"""The notebooks of the course that are run, and all that is changed in them: sizes and paths."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import course_data
import numpy as np
from clones import CORPUS
from course_data import EMBEDDING, HIDDEN

REPO = "fastai/fastai1"
CORPUS_COMMIT = next(row["commit"] for row in CORPUS if row["repo"] == REPO)
# A clone without large files lacks every later version of pascal.ipynb.
PASCAL_COMMIT = "44c6bf174ed7746d4ce0a4701da4910e62fd9216"


@dataclass(frozen=True)
class Notebook:
    name: str
    path: str
    make_data: Callable[[Path, np.random.Generator], None]
    changes: Mapping[str, str] = field(default_factory=dict)  # Patterns for `re.sub`. Each must match.
    own_bugs: Mapping[str, str] = field(default_factory=dict)  # Errors that it had in 2018 too, with the reason.
    commit: str = CORPUS_COMMIT  # Of the notebook.
    library_commit: str = CORPUS_COMMIT


SHORT_CYCLES = {r"cycle_len=\d+": "cycle_len=1"}
SMALL_IMAGES = {r"\bresnet34\b": "resnet18", r"\b224\b": "32"}
PASCAL = {
    **SMALL_IMAGES,
    "25088": "512",  # The features of such an image.
    r"subplots\(3, 4": "subplots(2, 2",
    r"cycle_len=\d+": "cycle_len=2",
    r"use_clr=\(32,\d+": "use_clr=(32,2",  # The rate rises for this part of a cycle, which must be a whole batch.
}

NOTEBOOKS = [
    Notebook("lesson1", "courses/dl1/lesson1.ipynb", course_data.dogs_and_cats, SMALL_IMAGES),
    Notebook("lesson3-rossman", "courses/dl1/lesson3-rossman.ipynb", course_data.rossmann, {"1000,500": "16,8"}),
    Notebook(
        "lesson4-imdb",
        "courses/dl1/lesson4-imdb.ipynb",
        course_data.reviews_for_torchtext,
        {
            **SHORT_CYCLES,
            "bs=64": "bs=8",
            "bptt=70": "bptt=20",
            "em_sz = 200": f"em_sz = {EMBEDDING}",
            "nh = 500": f"nh = {HIDDEN}",
        },
        own_bugs={
            "adam3_10_cyc_2.h5": "it loads a file that no cell saves",
            "expected str instance, spacy.tokens.token.Token found": "it joins spaCy's tokens as if they were strings",
        },
    ),
    Notebook("lesson5-movielens", "courses/dl1/lesson5-movielens.ipynb", course_data.movie_ratings),
    Notebook(
        "lesson6-rnn",
        "courses/dl1/lesson6-rnn.ipynb",
        course_data.prose,
        {r"n_hidden ?= ?\d+": "n_hidden=16", r"\b512\b": "64", "bs=64;": "bs=8;", r"2\*\*[46]": "2**2"},
    ),
    Notebook(
        "imdb",
        "courses/dl2/imdb.ipynb",
        course_data.reviews_and_language_model,
        {
            r"cycle_len=\d+": "cycle_len=2",
            "400,1150": f"{EMBEDDING},{HIDDEN}",
            r"bs ?= ?(52|48)": "bs=4",
            "bptt=70": "bptt=20",
            "lm2_enc": "lm1_enc",  # The name under which it saved the encoder.
        },
    ),
    Notebook(
        "translate",
        "courses/dl2/translate.ipynb",
        course_data.questions_and_vectors,
        {r"cycle_len=\d+": "cycle_len=3", "bs=125": "bs=8", "256,2": "16,2", r"\b180\b": "0", r"\b190\b": "2"},
        own_bugs={"name 'ft_vecs' is not defined": "it reads a function's parameter outside the function"},
    ),
    Notebook(
        "pascal",
        "courses/dl2/pascal.ipynb",
        course_data.boxes,
        PASCAL,
        own_bugs={"'list' object has no attribute 'detach'": "this fastai takes `.data` of a list of targets"},
        commit=PASCAL_COMMIT,
    ),
    Notebook(
        "pascal-own-fastai",
        "courses/dl2/pascal.ipynb",
        course_data.boxes,
        PASCAL,
        commit=PASCAL_COMMIT,
        library_commit=PASCAL_COMMIT,
    ),
]
