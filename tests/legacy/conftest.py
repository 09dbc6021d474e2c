import textwrap

import pytest

from support.legacy_runs import legacy_run


@pytest.fixture
def run(tmp_path):
    """Run a script, with other files beside it, through `legacy-run`."""

    def run(script, *args, options=(), files=None, under=None):
        for name, text in {"main.py": script, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return legacy_run(*options, "main.py", *args, cwd=tmp_path, under=under)

    return run


@pytest.fixture
def printed(run):
    """The lines printed by a script that must succeed."""

    def printed(*args, **named):
        result = run(*args, **named)
        assert result.status == 0, result.stderr
        return result.stdout.splitlines()

    return printed
