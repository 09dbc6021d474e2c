"""The "before" of a verification: what it runs on, what it needs in order to run at all, and verdicts against it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from torch_migrate.transforms.model import LEGACY, MODERN, Era, Release, spelled
from torch_migrate.verify import changes, migration, reach, text
from torch_migrate.verify.bench import Bench, Side
from torch_migrate.verify.devices import verify_on_devices
from torch_migrate.verify.judge import overall
from torch_migrate.verify.model import Device, Result, Settings, Verdict, VerifyError
from torch_migrate.verify.trace import Trace
from torch_migrate.verify.workspace import Program


class Baseline:
    """Any number of migrations can be held to it, and it runs only once for them all. Raises VerifyError."""

    def __init__(self, bench: Bench, program: Program, settings: Settings) -> None:
        self.bench, self.program = bench, program
        self.settings = settings = migration.configured(program, settings)
        self.notes = list(program.notes)
        self.has_stack_repairs = False
        self._crashed_without_them = False
        self.may_be_older = False  # It runs as the latest release that it could be for, and no one said which it is.
        self._server = server = bench.server(settings.python)
        if settings.device == "cuda" and not server.cuda:
            raise VerifyError(f"--device cuda needs a CUDA device, and {server} finds none")
        if settings.legacy_python:
            self.side = Side("before", program, bench.server(settings.legacy_python))
            self._how = str(self.side.server)
            return
        era = migration.era(program, settings)
        release = _modelled(era)
        self.side = Side("before", program, server if server.modern else bench.server(), release)
        model = f"built-in {era.span if era.earliest == release else _latest(release)} semantics on " if release else ""
        self._how = f"{model}{self.side.server} ({era.evidence})"
        self.may_be_older = not era.legacy and era.earliest < min(era.latest, MODERN)
        if self.may_be_older:
            self.notes.append(f"before may be for torch {era.span}, and ran as the latest of those; --from names one")
        elif not (era.legacy or settings.release) and program.mentions(b"Variable("):
            self.notes.append("before uses Variable but ran with today's meaning; if it is for 0.3, say --from 0.3")

    @property
    def device(self) -> Device:
        """The one on which it runs first."""
        return "cuda" if self.settings.device == "cuda" and self.side.server.cuda else "cpu"

    def run(self, *beside: Side) -> Trace:
        """Other sides that will be wanted can run at the same time."""
        return self.bench.run([self.side, *beside], self.device, self.settings)[0]

    def repair_stack(self) -> None:
        """If it cannot run beside today's Python or pandas, say, give it the edits that are not about torch.

        It gets those about pandas in any case: some restore results that changed silently, and no model reverses them.
        """
        if self.settings.legacy_python:
            return
        if _failures(self.run()):
            replaced, rules = migration.stack_repairs(self.program, self.settings, migration.stack_rules())
            if replaced and self._adopt_if_better(self.repaired(replaced)):
                self._crashed_without_them = True
                self._note_repairs("before crashed", replaced, rules)
                return
        if self.program.mentions(b"pandas"):
            of_pandas = [rule for rule in migration.stack_rules() if rule.startswith("pandas-")]
            replaced, rules = migration.stack_repairs(self.program, self.settings, of_pandas)
            if set(rules) & set(of_pandas):
                self.adopt(self.repaired(replaced))
                self._note_repairs("before ran on today's pandas", replaced, rules)

    def _note_repairs(self, cause: str, replaced: dict[Path, bytes], rules: list[str]) -> None:
        self.has_stack_repairs = True
        files = "1 file" if len(replaced) == 1 else f"{len(replaced)} files"
        self.notes.append(
            f"{cause}, so it got the repairs that are not about torch ({text.first_few(rules)}; in {files});"
            " those are on both sides, and were not compared"
        )

    def repaired(self, replaced: dict[Path, bytes]) -> Side:
        """The old code, with these contents in place of its own."""
        return replace(self.side, program=self.program.with_contents(replaced))

    def adopt(self, repaired: Side) -> None:
        self.bench.forget(self.side)
        self.side = repaired

    def _adopt_if_better(self, repaired: Side) -> bool:
        (trace,) = self.bench.run([repaired], self.device, self.settings)
        earlier, now = _failures(self.run()), _failures(trace)
        is_better = bool(earlier - now) and (len(now) <= len(earlier) or _passed(trace) > _passed(self.run()))
        if is_better:
            self.adopt(repaired)
        else:
            self.bench.forget(repaired)
        return is_better

    def side_of(self, after: Program) -> Side:
        return Side("after", after, self._server, changes=reach.changes_of(self.program, after))

    def verdict(self, new: Side) -> Verdict:
        devices = verify_on_devices(self.bench, self.side, new, self.settings)
        diff = changes.diff(self.program, new.program)
        result = overall(devices)
        if result is Result.EQUIVALENT and self._crashed_without_them and self._is_same_code(new):
            result = Result.REPAIRED
        verdict = Verdict(result, devices, self._how, str(self._server), diff, list(self.notes))
        if new.program.converts:
            verdict.notes.append("after ran on converted copies of the old checkpoints: run `torch-migrate convert .`")
        return reach.with_reach(verdict, new.program, new.changes, self.bench.traces_of(new))

    def untried(self, reason: str) -> Verdict:
        """For a migration that is not run."""
        return Verdict(Result.UNKNOWN, [], self._how, "not run", notes=[*self.notes, reason])

    def _is_same_code(self, new: Side) -> bool:
        """The repairs were the whole migration, so it has been compared with itself."""
        return not any(change.computes for change in reach.changes_of(self.side.program, new.program))


def _modelled(era: Era) -> Release | None:
    """Of a range, the latest: only what held in all of it is reversed, as only that is rewritten."""
    if era.legacy:
        return LEGACY
    return era.latest if era.latest < MODERN else None


def _latest(release: Release) -> str:
    return spelled(min(release, (1, 13)))


def _failures(trace: Trace) -> set[tuple[str, str]]:
    """Each by its message and its code, since a repair moves lines."""
    errors = (event for kind in ("uncollected", "outcome") for event in trace.events(kind) if event["how"] == "error")
    failures = [*map(trace.failure_of, errors), *filter(None, [trace.failure if trace.crashed else None])]
    return {(failure.message, failure.place.source if failure.place else "") for failure in failures}


def _passed(trace: Trace) -> int:
    return sum(trace.within(test).complete for test in trace.parts)
