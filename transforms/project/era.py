"""Which torch release a file was written for.

Every file of a project has a say, and most of them are never parsed, so this reads the text, less its comments
and strings. A file's own idioms outrank the project's pin, and the pin outranks the idioms of other files.
"""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING, NamedTuple

from torch_migrate.transforms.model import Era, Pin

if TYPE_CHECKING:
    from torch_migrate.transforms.project.modules import Module

LEGACY = (0, 3)
AFTER_LEGACY = (0, 4)
MODERN = (2, 0)

# Written into a migrated file that could otherwise still be taken for 0.3 code, and so be rewritten twice.
MARK = "# torch-migrate: migrated"
# The same, in a file that was the last to show the age of a project whose other files are still to be migrated.
WITNESS = f"{MARK} from 0.3"

_PROSE = re.compile(r"#[^\n]*|'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"|'(?:\\.|[^'\\\n])*'|\"(?:\\.|[^\"\\\n])*\"")
_ONLY_OLD = re.compile(
    r"volatile\s*=(?!=)|\.data\[0\](?<!self\.data\[0\])(?!\s*(?:[-+*/]?=(?!=)|[\[.]))|async\s*=(?!=)"
    r"|\._backend\.|\.reinforce\(|== *Variable\b|retain_variables|import .*\bconv_learner\b"
    r"|fastai\.(?:conv_learner|column_data|structured|lm_rnn|nlp|torch_imports|sgdr|dataset)\b"
    r"|\b(?:RNN_Learner|LanguageModelData|get_rnn_classifer|use_clr(?:_beta)?(?==))\b"
)
_OLD = re.compile(r"Variable\((?<!tf\.Variable\()|import Variable\b")
_NEW = re.compile(
    r"\.item\(\)|no_grad\b|set_grad_enabled|inference_mode|torch\.device\b|torch\.tensor\(|\.requires_grad_\("
    r"|\.to\([\w.]*device|device=[\w.]+\.device|init\.\w+_\(|clip_grad_norm_|reduction=|non_blocking=|rounding_mode="
    r"|torch\.(?:bool|long|float|float32|int64|linalg|amp|compile|no_grad|as_tensor|jit|fx|fft)\b|set_to_none="
    r"|torch\.(?:zeros|ones|randn?|eye)\([^()]*requires_grad=|atleast_1d|reshape_as\(|align_corners=|F\.interpolate\(|weights_only="
)
_ASKS_THE_VERSION = re.compile(r"hasattr\(|version|torch_?0_?4", re.IGNORECASE)


class Idioms(NamedTuple):
    """The first sign of each kind, as written."""

    only_old: str = ""  # It stopped working in 0.4.
    old: str = ""  # It was needed in 0.3, and stayed a habit for years.
    new: str = ""  # It did not exist in 0.3.
    marked: bool = False
    is_witness: bool = False


def scan(text: str) -> Idioms:
    if "torch" not in text and "import *" not in text and ".item()" not in text and ".data[0]" not in text:
        return Idioms()
    code = _PROSE.sub("''", text)
    only_old, old = _ONLY_OLD.search(code), _OLD.search(code)
    if "class Variable" in code:
        only_old = old = None
    new = next((sign[0] for sign in _NEW.finditer(code) if not _ASKS_THE_VERSION.search(_line(code, sign))), "")
    return Idioms(only_old[0] if only_old else "", old[0] if old else "", new, MARK in text, WITNESS in text)


def _line(code: str, sign: re.Match[str]) -> str:
    end = code.find("\n", sign.end())
    return code[code.rfind("\n", 0, sign.start()) + 1 : end if end >= 0 else None]


def stays_legacy(module: Module, migrated: str) -> bool:
    """Once the whole project is migrated, this file will still be read as 0.3 code."""
    witnessed = any(other.idioms.is_witness for other in module.project.files.values())
    return decide(module, scan(migrated), Era(LEGACY if witnessed else MODERN, "")).legacy


def is_last_witness(module: Module, migrated: str) -> bool:
    """Without the idioms that this run removes, some file that it leaves alone would pass for later code."""
    project = module.project
    # Asked once for each changed file, so the usual answer, that nothing is left, has to be cheap.
    untouched = () if project.targets is None else project.files.keys() - project.targets
    left = [project.files[path] for path in untouched]
    if not left or not module.era.legacy or not (module.idioms.only_old or module.idioms.old):
        return False
    afterwards = vote([scan(migrated), *(other.idioms for other in left)])
    exposed = (other for other in left if other.mentions_torch or other in project.group(module.path))
    return any(other.era.legacy and not decide(other, other.idioms, afterwards).legacy for other in exposed)


def decide(module: Module, own: Idioms, project: Era | None = None) -> Era:
    if own.marked:
        return Era(MODERN, "it is marked as migrated")
    if release := module.project.options.release:
        return Era(release, "--from, or `from` in the configuration")
    pin = nearest_pin(module)
    pinned = pin and Era(pin.release, f"{pin.path}:{pin.line} asks for torch {pin.release[0]}.{pin.release[1]}")
    old = own.only_old or own.old
    if own.new and not old:
        return pinned if pinned and not pinned.legacy else Era(MODERN, f"it uses `{own.new}`, which 0.3 lacks")
    if not own.new and (own.only_old or (old and (not pinned or pinned.legacy))):
        return Era(LEGACY, f"it uses `{old}` and nothing that 0.3 lacks")
    if pinned:
        return pinned
    project = project or module.project.era_by_idioms
    return Era(AFTER_LEGACY, f"it uses both `{old}` and `{own.new}`") if old and not project.legacy else project


def nearest_pin(module: Module) -> Pin | None:
    above = [
        pin for pin in module.project.pins if module.path.startswith(posixpath.join(posixpath.dirname(pin.path), ""))
    ]
    return max(above, key=lambda pin: pin.path.count("/"), default=None)


def vote(signs: list[Idioms]) -> Era:
    if any(own.is_witness for own in signs):
        return Era(LEGACY, "another file of the project is marked as migrated from 0.3")
    old = sum(bool((own.only_old or own.old) and not own.new) for own in signs)
    new = sum(bool(own.new and not own.only_old) for own in signs)
    if not old and not new:
        return Era(MODERN, "no pin or idiom shows its age; pass --from 0.3 if it is that old")
    return Era(LEGACY if old > new else MODERN, f"the project's files with 0.3 idioms: {old}; with later ones: {new}")
