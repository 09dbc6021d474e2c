"""The set-up in docs/editors.md, in headless Neovim."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import LEGACY, write
from torch_migrate.api import migrate_source

HERE = Path(__file__).parent


def has_neovim():
    asks = ["nvim", "--clean", "--headless", "-i", "NONE", "+lua os.exit(vim.lsp.enable and 0 or 1)"]
    return shutil.which("nvim") and subprocess.run(asks, capture_output=True, timeout=60).returncode == 0


@pytest.mark.skipif(not has_neovim(), reason="needs Neovim 0.11 or later")
def test_neovim_shows_explains_and_fixes(tmp_path):
    setup = re.search(r"```lua\n(.*?)```", (HERE.parents[1] / "docs" / "editors.md").read_text(), re.DOTALL)[1]
    source = LEGACY.replace("    x = ", "    é = '😀'; x = ") + "\n\nother = Variable(torch.ones(1))\n"
    write(tmp_path, {"init.lua": setup, "project/main.py": source, "project/setup.py": ""})
    homes = {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("CONFIG", "DATA", "STATE", "CACHE")}
    done = subprocess.run(
        ["nvim", "--headless", "-n", "-u", "init.lua", "project/main.py", "-S", HERE / "neovim.lua"],
        cwd=tmp_path,
        env={**os.environ, **homes, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert "x.sum().data[0]" in seen["covered"]
    assert seen["hover"].startswith("**variable**")
    assert seen["line"] == "    é = '😀'; x = torch.ones(n)  # the input"
    assert (tmp_path / "project" / "main.py").read_text(encoding="utf-8") == migrate_source(source).text
