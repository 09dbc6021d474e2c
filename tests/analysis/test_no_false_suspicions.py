"""Where a tensor of the project cannot have got to, nothing is unboxed; where it can, something is."""

import pytest

from support.rule_fixtures import migrator

LOADS = "import pickle, common\nwords = pickle.load(open(folder / name, 'rb'))\nindex = {word: 1 for word in words}\n"
DUMPS = "import pickle, torch, common\npickle.dump(torch.LongTensor([1]), open(path, 'wb'))\n"
SAVES = "import torch, common\ntorch.save(torch.LongTensor([1]), path)\n"


def is_unboxed(files, path="main.py"):
    return "_unbox(" in migrator({"common.py": "import torch\n", **files}).migrate(path).text


@pytest.mark.parametrize(
    ("writer", "code", "expected"),
    [("prepare.py", DUMPS, True), ("prepare.py", SAVES, False), ("other.ipynb", DUMPS, False)],
)
def test_a_pickle_of_unknown_name(writer, code, expected):
    assert is_unboxed({writer: code, "main.py": f"import {writer.partition('.')[0]}\n{LOADS}"}) is expected


def test_a_notebook_reads_what_it_pickled():
    assert is_unboxed({"lesson.ipynb": DUMPS + LOADS}, "lesson.ipynb")


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("print({word: 1 for word in box.words})", True),
        ("print({word: 1 for word in box.values})", False),
        ("print({word: 1 for key, words in box.items() for word in words})", True),
        ("print({key: 1 for key, value in box.items()})", False),
        ("print({key: 1 for key in box.keys()})", False),
        ("print({word: 1 for word in box['best'].words})", True),
        ("print({word: 1 for word in box['opt'].words})", False),
        ("if isinstance(box, Box): print({word: 1 for word in box})", True),
        ("if isinstance(box, numpy.ndarray): print({word: 1 for word in box})", False),
        ("if isinstance(box, (str, bytes)): print({word: 1 for word in box})", False),
    ],
)
def test_parts_of_an_unknown_that_was_given_a_tensor(use, expected):
    code = f"import numpy, torch\nfrom boxes import Box\nbox = Box(torch.LongTensor([1]))\n{use}\n"
    assert is_unboxed({"main.py": code}) is expected
