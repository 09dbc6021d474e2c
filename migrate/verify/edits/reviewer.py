"""Try the edits of a run before they are made, and withhold those that differ."""

from __future__ import annotations

import json
import pickle
from pathlib import Path

from libcst import CSTValidationError

from torch_migrate import workers
from torch_migrate.sources.files import SourceFile
from torch_migrate.transforms.migrator import Migrator
from torch_migrate.transforms.model import Key, Outcome, SourceError
from torch_migrate.verify.bench import Bench, Side
from torch_migrate.verify.edits.data import Trial
from torch_migrate.verify.edits.model import TRIALS, VERDICTS, EditVerdict, Status, not_exercised
from torch_migrate.verify.edits.runnable import Untriable
from torch_migrate.verify.edits.trial import Trials
from torch_migrate.verify.model import Settings, VerifyError
from torch_migrate.verify.runner import INSTALL, require_fork
from torch_migrate.verify.workspace import Program

Verdicts = dict[Key, EditVerdict]

_WORTH_A_JOB = 30  # Trials.
_MOST_JOBS = 8
_LIMITS = Settings(timeout=120.0, memory=2 << 30)


class EditVerifier:
    """A reviewer for one process: it leaves each file's `Verdicts` in `FileResult.review`. Raises VerifyError."""

    def __init__(self, jobs: int | None = None) -> None:
        require_fork()
        self._jobs = jobs or min(workers.cores(), _MOST_JOBS)
        self._bench = Bench()
        self._migrator: Migrator | None = None
        self._files: dict[str, Verdicts] = {}
        self._known: dict[tuple[Trial, bool], EditVerdict] = {}
        try:
            server = self._bench.server()
        except VerifyError as error:  # There is no --python here.
            raise VerifyError(str(error).partition(", or name another")[0]) from error
        if not server.modern:
            self.close()
            raise VerifyError(f"--verify needs torch 2.6 or later, not {server.torch}: {INSTALL}")

    def close(self) -> None:
        self._bench.close()

    def __call__(self, migrator: Migrator, source: SourceFile, outcome: Outcome) -> tuple[Outcome, Verdicts]:
        if migrator is not self._migrator:
            self._migrator, self._files = migrator, {}
        if source.path not in self._files:
            self._review(migrator, [module.path for module in migrator.project.group(source.path)])
        verdicts = self._files[source.path]
        withheld = [key for key, verdict in verdicts.items() if verdict.status is Status.DIFFERS]
        return migrator.migrate(source.path, withhold=withheld), verdicts

    def _review(self, migrator: Migrator, group: list[str]) -> None:
        """A whole group at once, because an edit that is withheld may need an import in another file to stay."""
        pending = [path for path in group if migrator.project.is_target(path)]
        files: dict[str, Verdicts] = {path: {} for path in group}
        while pending:  # Withholding an edit can uncover one that it had made needless.
            trials = {(path, key): trial for path in pending for key, trial in _trials(migrator, path, files[path])}
            verdicts = self.run(list(trials.values()), migrator.project.options.exact)
            for (path, key), verdict in zip(trials, verdicts, strict=True):
                files[path][key] = verdict
            differing = [place for place in trials if files[place[0]][place[1]].status is Status.DIFFERS]
            for path, key in differing:
                plan, verdict = migrator.plan(path), files[path][key]
                help = f"{plan.reports[key].message}: port it by hand\n{verdict.details}"
                plan.leave_to_user(key, f"this edit is withheld, because it differs: {verdict.reason}", help)
            pending = pending if differing else []
        self._files.update(files)

    def run(self, trials: list[Trial], exact: bool = False) -> list[EditVerdict]:
        """A trial that ends its process is not exercised, and the rest go on in a new one."""
        waiting = list(dict.fromkeys(trial for trial in trials if (trial, exact) not in self._known))
        count = min(self._jobs, 1 + len(waiting) // _WORTH_A_JOB)
        shares = [waiting[at::count] for at in range(count)]
        while shares := [share for share in shares if share]:
            sides = [Side("after", _program(share, exact), self._bench.server()) for share in shares]
            for share, trace in zip(shares, self._bench.run(sides, "cpu", _LIMITS), strict=True):
                failure = trace.failure.message if trace.failure else "ended early"
                if not (written := trace.job.root / VERDICTS).exists():
                    raise VerifyError(f"the trials of the edits could not start: their process {failure}")
                lines = written.read_text().split("\n")[:-1]
                for status, reason, details in map(json.loads, lines):
                    self._known[share.pop(0), exact] = EditVerdict(Status(status), reason, details)
                if share and not (trace.how == "timeout" and lines):  # Or the time went on those before it.
                    self._known[share.pop(0), exact] = not_exercised(f"its trial {failure.partition(' (see')[0]}")
            self._bench.clear()
        return [self._known[trial, exact] for trial in trials]


def _trials(migrator: Migrator, path: str, verdicts: Verdicts) -> list[tuple[Key, Trial]]:
    """Of the edits that would be made and have no verdict yet. Those that cannot be tried get one here."""
    try:
        plan, outcome = migrator.plan(path), migrator.migrate(path)
    except SourceError:
        return []  # It is reported when its own turn comes.
    trials, found = Trials(plan), []
    for key in (finding.key for finding in outcome.findings if finding.applied):
        if key in plan.reports and key not in verdicts:
            try:
                found.append((key, trials.of(key)))
            except Untriable as why:
                verdicts[key] = not_exercised(str(why))
            except (SyntaxError, RecursionError, CSTValidationError):
                verdicts[key] = not_exercised("it cannot be cut out of the code around it")
    return found


def _program(trials: list[Trial], exact: bool) -> Program:
    content = {Path(TRIALS): pickle.dumps((exact, trials))}
    return Program(Path(), list(content), [], None, "torch_migrate.verify.edits.job", replaced=content)
