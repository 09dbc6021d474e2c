"""What a migrated file must say so that later runs read it, and the rest of its project, rightly."""

from __future__ import annotations

import re
from dataclasses import replace

from torch_migrate.transforms.model import Era, Finding, Kind, Outcome
from torch_migrate.transforms.project import era, idioms
from torch_migrate.transforms.project.modules import Module

_MARK_RULE = "migrated-mark"
_PARTIAL_RULE = "partial-migration"
_SHEBANG_AND_CODING = re.compile(r"(?:#!.*\n)?(?:#.*coding[:=].*\n)?")
_TOP_OF_FILE = (1, 0, 1, 0)


def for_second_run(module: Module, outcome: Outcome) -> Outcome:
    """For a file whose migrated code some rule would change again, if it were still read as 0.3 code."""
    if not _stays_legacy(module, outcome.text):
        return outcome
    return _marked(outcome, idioms.MARK, "a second run could take this file for 0.3 code and change it again")


def for_partial_run(module: Module, outcome: Outcome) -> Outcome:
    """A run on some of the files, or with some of the rules, can remove evidence that the rest will need."""
    options = module.project.options
    if not module.era.legacy or outcome.text == module.parsed.text:
        return outcome
    has_some_rules = bool(options.select) or options.safe_only
    if not has_some_rules and _MARK_RULE not in options.ignore and _is_last_witness(module, outcome.text):
        reason = "files that are still to be migrated show their age only through this one"
        outcome = _marked(outcome, idioms.WITNESS, reason)
    if has_some_rules and not _stays_legacy(module, outcome.text):
        advice = "after these edits the file no longer looks like 0.3 code: give later runs `--from 0.3`"
    else:
        advice = _advice_on_waiting_files(module)
    if not advice or _PARTIAL_RULE in options.ignore:
        return outcome
    return replace(outcome, findings=[Finding(_PARTIAL_RULE, Kind.NOTE, *_TOP_OF_FILE, advice), *outcome.findings])


def _advice_on_waiting_files(module: Module) -> str:
    project = module.project
    left = (other for other in project.group(module.path) if not project.is_target(other.path))
    waiting = [other.path for other in left if other.era.legacy]
    if not waiting:
        return ""
    files = waiting[0]
    if len(waiting) > 1:
        files += f" and {len(waiting) - 1} more"
    return f"{files} may need to know which values here were Variables: migrate them in the same run"


def _marked(outcome: Outcome, mark: str, reason: str) -> Outcome:
    """Add a comment below the shebang and the coding line, in place of any earlier mark."""
    code = outcome.text.replace(f"{idioms.MARK}\n", "", 1)
    code = _SHEBANG_AND_CODING.sub(lambda heading: f"{heading[0]}{mark}\n", code, count=1)
    finding = Finding(_MARK_RULE, Kind.SAFE, *_TOP_OF_FILE, reason, f"add `{mark}`", fixable=True, applied=True)
    others = [other for other in outcome.findings if other.rule != _MARK_RULE]
    return replace(outcome, text=code, findings=[finding, *others])


def _stays_legacy(module: Module, migrated: str) -> bool:
    """Once the whole project is migrated, this file will still be read as 0.3 code."""
    witnessed = any(other.idioms.is_witness for other in module.project.files.values())
    project_afterwards = Era(era.LEGACY if witnessed else era.MODERN, "")
    return module.era_given(idioms.scan(migrated), lambda: project_afterwards).legacy


def _is_last_witness(module: Module, migrated: str) -> bool:
    """Without the idioms that this run removes, some file that it leaves alone would pass for later code."""
    project = module.project
    if project.targets is None or not module.idioms.any_old:
        return False
    # Asked once for each changed file, so the usual answer, that nothing is left, has to be cheap.
    left = [project.files[path] for path in project.files.keys() - project.targets]
    if not left:
        return False
    afterwards = era.vote([idioms.scan(migrated), *(other.idioms for other in left)])
    exposed = (other for other in left if other.mentions_torch or other in project.group(module.path))
    return any(other.era.legacy and not other.era_given(other.idioms, lambda: afterwards).legacy for other in exposed)
