"""What the analysis believes of a few lines of code."""

import textwrap

from support.rule_fixtures import migrator

HEADER = "import numpy as np, torch, torch.nn as nn\nfrom torch.autograd import Variable\n"


def belief(code, **others):
    """What is believed of the variable `it`, where it is last mentioned in main.py."""
    files = {"main.py": HEADER + textwrap.dedent(code)}
    files |= {name.replace("__", "/") + ".py": textwrap.dedent(text) for name, text in others.items()}
    rows = [text for _, _, source, text in migrator(files).facts("main.py") if source == "it"]
    return rows[-1] if rows else "unknown"
