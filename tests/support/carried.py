"""Recorded programs in which one tensor takes a detour through some carriers."""

import ast
import shutil
from dataclasses import dataclass
from functools import cache

from support import carriers
from support.commands import run
from support.legacy_runs import FIXTURES, RECORDED, legacy_run, same_text
from support.rule_fixtures import migrator


@dataclass(frozen=True)
class Site:
    """A tensor that `main.py` assigns, on one line."""

    program: str
    line: int
    start: int
    end: int


@cache
def sites():
    return [site for program in RECORDED for site in _sites_of(program)]


def _sites_of(program):
    text = (FIXTURES / "recorded" / program / "main.py").read_text()
    if "volatile" in text and ".requires_grad" in text:  # It prints what a lost flag costs: a graph, and no number.
        return []
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return []
    rows = migrator({"main.py": text}).facts("main.py")
    tensors = {(line, column) for line, column, _, belief in rows if belief.startswith(("plain tensor", "Variable"))}
    assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
    return [
        Site(program, node.lineno, node.value.col_offset, node.value.end_col_offset)
        for node in assignments
        if node.lineno == node.end_lineno and (node.lineno, node.col_offset) in tensors
    ]


def with_detour(site, names, folder):
    work = shutil.copytree(FIXTURES / "recorded" / site.program, folder)
    source, template = carriers.chain(names)
    (work / "detour.py").write_text(source)
    lines = (work / "main.py").read_text().split("\n")
    line = lines[site.line - 1]
    call = template.replace("carry", "detour.carry").format(f"({line[site.start : site.end]})")
    lines[site.line - 1] = line[: site.start] + call + line[site.end :]
    first_import = next(at for at, line in enumerate(lines) if line.startswith(("import ", "from torch")))
    lines.insert(first_import, "import detour")
    (work / "main.py").write_text("\n".join(lines))
    if not (work / "requirements.txt").exists():
        (work / "requirements.txt").write_text("torch==0.3.1\n")
    return work


def silent_fault(work):
    """What is wrong with the migrated program, although `fix --strict` found nothing left to do. Or None."""
    result = run("fix", "--strict", work)
    assert result.exit_code in (0, 1), result.output
    if result.exit_code or "note[packed-sequence]" in result.output:
        return None
    output = legacy_run("main.py", cwd=work, path=[FIXTURES], under=FIXTURES / "pinned.py")
    if output.status:
        return output.stderr
    expected = (work / "expected.txt").read_text()
    return None if same_text(output.stdout, expected) else f"printed\n{output.stdout}recorded\n{expected}"
