"""What a migrated file must say so that later runs read it, and the rest of its project, rightly."""

from __future__ import annotations

import re
from dataclasses import replace

from torch_migrate.transforms.model import Finding, Kind, Outcome
from torch_migrate.transforms.project import era
from torch_migrate.transforms.project.modules import Module


def marked(outcome: Outcome, mark: str, reason: str) -> Outcome:
    """Add a comment below the shebang and the coding line, in place of any earlier mark."""
    code = outcome.text.replace(f"{era.MARK}\n", "", 1)
    heading = re.match(r"(?:#!.*\n)?(?:#.*coding[:=].*\n)?", code)
    at = heading.end() if heading else 0
    finding = Finding("migrated-mark", Kind.SAFE, 1, 0, 1, 0, reason, f"add `{mark}`", True, True)
    others = [other for other in outcome.findings if other.rule != finding.rule]
    return replace(outcome, text=f"{code[:at]}{mark}\n{code[at:]}", findings=[finding, *others])


def for_partial_run(module: Module, outcome: Outcome) -> Outcome:
    """A run on some of the files, or with some of the rules, can remove evidence that the rest will need."""
    project, options = module.project, module.project.options
    if not module.era.legacy or outcome.text == module.parsed.text:
        return outcome
    advice = ""
    if options.select or options.safe_only:
        if not era.stays_legacy(module, outcome.text):
            advice = "after these edits the file no longer looks like 0.3 code: give later runs `--from 0.3`"
    elif "migrated-mark" not in options.ignore and era.is_last_witness(module, outcome.text):
        outcome = marked(
            outcome, era.WITNESS, "files that are still to be migrated show their age only through this one"
        )
    waiting = [
        other.path for other in project.group(module.path) if not project.is_target(other.path) and other.era.legacy
    ]
    if waiting and not advice:
        others = waiting[0] + (f" and {len(waiting) - 1} more" if waiting[1:] else "")
        advice = f"{others} may need to know which values here were Variables: migrate them in the same run"
    if not advice or "partial-migration" in options.ignore:
        return outcome
    return replace(outcome, findings=[Finding("partial-migration", Kind.NOTE, 1, 0, 1, 0, advice), *outcome.findings])
