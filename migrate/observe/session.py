"""One `--run`: watch the old code, migrate with what it did, verify, and repair what the verification finds."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from torch_migrate import batch, refusal
from torch_migrate.batch import Draft
from torch_migrate.observe.attempts import Attempts
from torch_migrate.observe.locating import Located, Where
from torch_migrate.observe.sites import Sites
from torch_migrate.observe.watcher import Watcher
from torch_migrate.sources.limits import with_deep_stack
from torch_migrate.sources.project import Project
from torch_migrate.transforms.model import Kind
from torch_migrate.transforms.observed import DIFFERENCE_RULE, Fault, Observations, Span
from torch_migrate.verify import migration
from torch_migrate.verify.baseline import Baseline
from torch_migrate.verify.bench import Side
from torch_migrate.verify.model import Result, Verdict

Drafter = Callable[[Project], Draft]


@dataclass(frozen=True)
class Trial:
    """A migration, and the verdict on it."""

    draft: Draft
    side: Side
    verdict: Verdict


class Session:
    """No repair is begun once the user's code has run `most_runs` times. `say` is told what is going on."""

    def __init__(
        self, project: Project, baseline: Baseline, drafter: Drafter, most_runs: int, say: Callable[[str], None]
    ) -> None:
        self._project, self._baseline, self._drafter = project, baseline, drafter
        self._most_runs, self._say = most_runs, say
        self._sites = with_deep_stack(lambda: Sites(project, baseline.program))
        self._watcher = Watcher(baseline, self._sites)
        self._attempts = Attempts()
        self._last: Trial | None = None
        self._has_mended = False

    def run(self) -> Trial:
        self._say("Watching the old code")
        self._watch()
        trial = self._try()
        found = self._locate(trial)
        while self._attempts.learn(found, partial(self._was_tried, draft=trial.draft)):
            if self._is_out_of_runs():
                self._attempts.give_up()
                self._baseline.notes.append(
                    f"repairs were given up after {self._baseline.bench.runs} runs (--max-runs)"
                )
                trial = self._try()
                break
            earlier, trial = trial, self._try()
            if trial.side is not earlier.side:
                found = self._locate(trial)
        return replace(trial, verdict=self._qualified(trial.verdict))

    # The old code.

    def _watch(self) -> None:
        """It is watched once more if it had to be repaired, since it then gets further."""
        baseline = self._baseline
        unrepaired = baseline.side
        cut_short = self._watcher.watch()
        baseline.repair_stack()
        crash = self._watcher.old_crash(baseline.side)
        while crash:
            crash = self._mend(crash)
        if baseline.side is not unrepaired:
            cut_short = self._watcher.watch()
        if cut_short:
            baseline.notes.append(f"not all of the run was watched: with the probes in it, it {cut_short.message}")

    def _mend(self, crash: Located) -> Located | None:
        """Try the rewrites that could get the old code past this crash. If one does, returns the next crash."""
        baseline, where = self._baseline, crash.where
        if where in self._attempts.faults:
            return None
        rules = [DIFFERENCE_RULE, *(migration.stack_rules() if baseline.has_stack_repairs else ())]
        for attempt in itertools.count():
            self._attempts.faults[where] = replace(crash.fault, attempt=attempt)
            project = replace(self._observed(), options=migration.only(rules, self._project.options))
            draft = batch.draft(project, write=False, jobs=1)
            if self._is_out_of_runs() or not self._was_tried(where, draft):
                break
            self._say("Repairing the old code")
            mended = baseline.repaired(migration.contents(baseline.program, draft.results.values()))
            following = self._watcher.old_crash(mended)
            (trace,) = baseline.bench.traces_of(mended).values()
            if trace.complete or (following and following.progress > crash.progress):
                self._adopt(mended)
                return following
            baseline.bench.forget(mended)
        del self._attempts.faults[where]
        return None

    def _adopt(self, mended: Side) -> None:
        failure = self._baseline.run().failure
        place = f" at {failure.place}" if failure and failure.place else ""
        self._baseline.notes.append(f"before crashed{place}; its repair is on both sides")
        self._baseline.adopt(mended)
        self._has_mended = True

    # The migration.

    def _observed(self) -> Project:
        faults: dict[Path, dict[Span, Fault]] = {}
        for (path, span), fault in self._attempts.faults.items():
            faults.setdefault(path, {})[span] = fault
        observed = {
            file.name: Observations(self._watcher.forms.get(path, {}), faults.get(path, {}))
            for path, file in self._sites.files.items()
            if path in self._watcher.forms or path in faults
        }
        return replace(self._project, observed=observed)

    def _try(self) -> Trial:
        """Code that has just been run is not run again."""
        draft, baseline, last = self._drafter(self._observed()), self._baseline, self._last
        program = migration.migrated(baseline.program, draft.results.values())
        if refusal.is_refused(draft.results.values()):
            return Trial(draft, baseline.side_of(program), baseline.untried("other files must be migrated too"))
        if last and last.side.program.replaced == program.replaced:
            self._last = replace(last, draft=draft)
            return self._last
        if last:
            baseline.bench.forget(last.side)
        self._say("Verifying another rewrite" if last else "Verifying the migration")
        side = baseline.side_of(program)
        self._last = Trial(draft, side, baseline.verdict(side))
        return self._last

    def _locate(self, trial: Trial) -> dict[str | None, Located]:
        differing = next((each for each in trial.verdict.devices if each.result is Result.DIFFERS), None)
        if differing is None:
            return {}
        self._say("Looking for the first difference")
        return self._watcher.faults(trial.side, differing, self._attempts.rewritten())

    def _was_tried(self, where: Where, draft: Draft) -> bool:
        path, (line, *_) = where
        result = draft.results.get(self._sites.files[path].name)
        findings = (located.finding for located in result.findings) if result else ()
        description = self._attempts.faults[where].description
        own = (each for each in findings if each.rule == DIFFERENCE_RULE and each.line == line)
        return any(description in each.message and each.kind is not Kind.MANUAL for each in own)

    def _is_out_of_runs(self) -> bool:
        return self._baseline.bench.runs >= self._most_runs

    def _qualified(self, verdict: Verdict) -> Verdict:
        notes = list(dict.fromkeys([*self._baseline.notes, *verdict.notes]))
        if verdict.result is Result.EQUIVALENT and self._has_mended:
            return replace(verdict, result=Result.REPAIRED, notes=notes)
        if self._baseline.may_be_older and verdict.result is Result.REPAIRED and self._baseline.run().crashed:
            notes.append("before may have crashed only because it is for an older release")
            return replace(verdict, result=Result.UNKNOWN, notes=notes)
        return replace(verdict, notes=notes)
