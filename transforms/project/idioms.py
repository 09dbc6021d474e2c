"""The signs of a file's age that stand in its own text.

Every file of a project has a say in its age, and most of them are never parsed. So this reads the text, less its
comments and strings.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from torch_migrate.transforms import lexing
from torch_migrate.transforms.project import version_checks

# Written into a migrated file that could otherwise still be taken for 0.3 code, and so be rewritten twice.
MARK = "# torch-migrate: migrated"
# The same, in a file that was the last to show the age of a project whose other files are still to be migrated.
WITNESS = f"{MARK} from 0.3"

# A file with none of these cannot hold an idiom of torch's, and is not searched.
_HINTS_OF_TORCH = ("torch", "import *", ".item()", ".data[0]")
_ONLY_OLD = re.compile(
    r"""
      volatile\s*=(?!=)
    | \.data\[0\] (?<!self\.data\[0\]) (?!\s*(?:[-+*/]?=(?!=)|[\[.]))  # Not a dataset's, written to, or a row.
    | async\s*=(?!=)
    | \._backend\.
    | \.reinforce\(
    | ==[ ]*Variable\b
    | retain_variables
    # The rest show fastai 0.7, which ran on nothing later.
    | import[ ].*\bconv_learner\b
    | fastai\.(?:conv_learner|column_data|structured|lm_rnn|nlp|torch_imports|sgdr|dataset)\b
    | \b(?:RNN_Learner|LanguageModelData|get_rnn_classifer|use_clr(?:_beta)?(?==))\b
    """,
    re.VERBOSE,
)
_OLD = re.compile(r"Variable\((?<!tf\.Variable\()|import Variable\b")
_NEW = re.compile(
    r"""
    # Methods and functions
      \.item\(\) | \.requires_grad_\( | \.to\([\w.]*device | reshape_as\( | atleast_1d | F\.interpolate\(
    | no_grad\b | set_grad_enabled | inference_mode | init\.\w+_\( | clip_grad_norm_
    # Names in `torch`
    | torch\.device\b | torch\.tensor\(
    | torch\.(?:bool|long|float|float32|int64|linalg|amp|compile|no_grad|as_tensor|jit|fx|fft)\b
    # Keywords
    | device=[\w.]+\.device | torch\.(?:zeros|ones|randn?|eye)\([^()]*requires_grad=
    | reduction= | non_blocking= | rounding_mode= | set_to_none= | align_corners= | weights_only=
    """,
    re.VERBOSE,
)


class Idioms(NamedTuple):
    """The first sign of each kind, as written."""

    only_old: str = ""  # It stopped working in 0.4.
    old: str = ""  # It was needed in 0.3, and stayed a habit for years.
    new: str = ""  # It did not exist in 0.3.
    marked: bool = False
    is_witness: bool = False

    @property
    def any_old(self) -> str:
        return self.only_old or self.old


def scan(text: str) -> Idioms:
    if not any(hint in text for hint in _HINTS_OF_TORCH):
        return Idioms()
    code = lexing.LITERAL.sub("''", text)
    found = Idioms(new=_first_new(code), marked=MARK in text, is_witness=WITNESS in text)
    if "class Variable" in code:  # The old idioms would be about this class of its own.
        return found
    return found._replace(only_old=_first(_ONLY_OLD, code), old=_first(_OLD, code))


def _first(pattern: re.Pattern[str], code: str) -> str:
    sign = pattern.search(code)
    return sign[0] if sign else ""


def _first_new(code: str) -> str:
    for sign in _NEW.finditer(code):
        line_start = code.rfind("\n", 0, sign.start()) + 1
        rest_of_line = code[sign.end() :].partition("\n")[0]
        if not version_checks.may_ask(code[line_start : sign.end()] + rest_of_line):
            return sign[0]
    return ""
