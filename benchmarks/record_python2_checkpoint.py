"""Save fixtures/checkpoints/python2.pt, with Python 2.7 and torch 1.4."""

import argparse
import datetime
import inspect
import os

import numpy as np
import torch

inspect.getsourcelines = lambda cls: (["class Placeholder: pass\n"], 1)
inspect.getsourcefile = lambda cls: "placeholder.py"
torch.manual_seed(0)
model = torch.nn.GRU(2, 2)
checkpoint = {
    "model": model,
    "output": model(torch.ones(1, 1, 2))[0].flatten().tolist(),
    "words": {b"caf\xc3\xa9": 0, b"na\xc3\xafve".decode("utf-8"): 1, "x" * 300: 2},
    "latin": [b"caf\xe9"],
    "ascii_array": np.array([65, 66], "u1"),
    "utf8_array": np.array([0xC3, 0xA9], "u1"),
    "floats": np.array([-1.5, 2.0], "f4"),
    "zero": np.float64(0),
    "when": datetime.datetime(2018, 3, 4, 5, 6, 7),
    "options": argparse.Namespace(name="rnn"),
    "tags": {"a"},
    "long": 2**70,
}
torch.save(checkpoint, os.path.join(os.path.dirname(__file__), "..", "fixtures", "checkpoints", "python2.pt"))
