"""The examples in fixtures/rules/RULE/, and a way to migrate text without touching the disk.

NAME.py is legacy code that the rule must change, and NAME.after.py is the whole tool's output for it.
keep*.py are lookalikes of which the rule must say nothing; report*.py it must report and not rewrite.
A fixture is pinned to torch 0.3 unless its first line says otherwise:

    # fixture: from=1.0 exact needs=pandas,sklearn verdict=repaired

NAME.out, if there is one, is what NAME.py printed on the real release.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from types import MappingProxyType

from torch_migrate.batch import migrate_project
from torch_migrate.sources.project import Project
from torch_migrate.sources.syntax import dialect, repair
from torch_migrate.transforms.migrator import Migrator
from torch_migrate.transforms.model import Magics, Options, Outcome, Parsed, Pin

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "fixtures" / "rules"


@dataclass
class Text:
    path: str
    raw: str
    committed: date | None = None
    checkpoints = None
    magics = Magics()
    links = MappingProxyType({})

    @property
    def dialect(self):
        return dialect(self.raw, lambda: repair(self.raw))

    def parse(self, python2_because=""):
        repaired = repair(self.raw, python2_because=python2_because)
        return Parsed(repaired.text, repaired.tree, repaired.python2)


def migrator(files, pin=(0, 3), targets=None, pin_up_to=None, dates=(), **options):
    pins = [Pin("requirements.txt", 1, pin, pin_up_to or pin)] if pin else []
    return Migrator(
        [Text(path, text, dict(dates).get(path)) for path, text in files.items()], pins, Options(**options), targets
    )


def migrate(text, **settings):
    return migrator({"main.py": text}, **settings).migrate("main.py")


def fix(text, pin=(0, 3), **options):
    """Like `migrate`, with whatever marks `fix` adds for the sake of a second run."""
    project = Project(RULES, Options(**options), targets=["main.py"], pins=[Pin("requirements.txt", 1, pin, pin)])
    project.add("main.py", text)
    (file,) = migrate_project(project, write=False, jobs=1, advance=bool, reviewer=None)
    assert not file.error
    return Outcome(file.after.decode() if file.changed else text, file.era, [at.finding for at in file.findings])


@dataclass
class Fixture:
    path: Path

    def __str__(self):
        return f"{self.rule}/{self.path.stem}"

    @property
    def rule(self):
        return self.path.parent.name

    @property
    def after(self):
        return self.path.with_suffix(".after.py")

    @property
    def out(self):
        return self.path.with_suffix(".out")

    @property
    def settings(self):
        words = self.path.read_text().partition("\n")[0].partition("# fixture:")[2].split()
        return dict(word.partition("=")[::2] for word in words)

    @property
    def release(self):
        return tuple(map(int, self.settings.get("from", "0.3").split(".")))

    def migrate(self, text=None):
        return fix(text or self.path.read_text(), pin=self.release, exact="exact" in self.settings)


ALL = [Fixture(path) for path in sorted(RULES.glob("*/*.py")) if not path.name.endswith(".after.py")]
KEPT = [fixture for fixture in ALL if fixture.path.name.startswith("keep")]
REPORTED = [fixture for fixture in ALL if fixture.path.name.startswith("report")]
CHANGED = [fixture for fixture in ALL if fixture not in KEPT and fixture not in REPORTED]
