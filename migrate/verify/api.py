"""The verifier's Python API. It runs the code that it is given, and is not a sandbox.

with Verifier() as verifier:
    verdict = verifier.scripts(Path("old.py"), Path("new.py"))
"""

from __future__ import annotations

import importlib.util
import tempfile
from dataclasses import replace
from pathlib import Path

from torch_migrate.verify import migration, workspace
from torch_migrate.verify.bench import Bench
from torch_migrate.verify.model import Settings, Verdict, VerifyError
from torch_migrate.verify.runner import INSTALL, require_fork
from torch_migrate.verify.workspace import Program


class Verifier:
    """Keeps its interpreters alive, so that only the first verification pays for importing torch."""

    def __init__(self, settings: Settings | None = None) -> None:
        require_fork()
        if importlib.util.find_spec("numpy") is None:
            raise VerifyError(f"verify needs torch and NumPy: {INSTALL}")
        self.settings = settings or Settings()
        self.bench = Bench()

    def __enter__(self) -> Verifier:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.bench.close()

    def scripts(self, before: Path, after: Path | None = None, settings: Settings | None = None) -> Verdict:
        """Without `after`, the script and what it imports are migrated in memory."""
        return self.programs(workspace.of_script(before), workspace.of_script(after) if after else None, settings)

    def runs(self, before: Path, after: Path | None, command: str, settings: Settings | None = None) -> Verdict:
        """Run `command` in a copy of each folder. Without `after`, the second copy is migrated."""
        old, new = workspace.of_folder(before, command), workspace.of_folder(after, command) if after else None
        return self.programs(old, new, settings)

    def sources(self, before: str, after: str | None = None, settings: Settings | None = None) -> Verdict:
        """Like `scripts`, for two texts."""
        with tempfile.TemporaryDirectory(prefix="torch-migrate-verify-") as folder:
            script = Path(folder, "main.py")
            script.write_text(before, encoding="utf-8")
            old = workspace.of_script(script)
            new = None if after is None else replace(old, replaced={Path(script.name): after.encode()})
            return self.programs(old, new, settings)

    def programs(self, before: Program, after: Program | None = None, settings: Settings | None = None) -> Verdict:
        from torch_migrate.verify.baseline import Baseline  # It imports NumPy, whose absence has been ruled out by now.

        baseline = Baseline(self.bench, before, settings or self.settings)
        if after is None:
            after, left = migration.migrate(before, baseline.settings)
            baseline.notes += left
        try:
            new = baseline.side_of(after)
            baseline.run(new)
            baseline.repair_stack()
            return baseline.verdict(new)
        finally:
            self.bench.clear()
