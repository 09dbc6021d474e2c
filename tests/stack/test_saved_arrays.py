"""One script saves an array of objects, and another, which does not import it, loads it."""

import subprocess
import sys

import pytest

from support.rule_fixtures import migrator

PREPARE = """
import json
import numpy as np

folder = "./"
tokens = json.loads('[["a", "b"], ["c"]]')
np.save(f"{folder}tokens.npy", tokens)
np.save(folder + "index_%s" % "en", {"a": 0})
np.save("counts.npy", np.arange(3))
"""
TRAIN = """
from pathlib import Path
import numpy as np

documents = np.load(Path(".") / "tokens.npy")
print([word for document in documents for word in document], np.load("index_en.npy").item())
"""


def test_both_scripts_run(tmp_path):
    project = migrator({"prepare.py": PREPARE, "train.py": TRAIN})
    for name in ("prepare.py", "train.py"):
        code = project.migrate(name).text
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert done.stdout == "['a', 'b', 'c'] {'a': 0}\n"


@pytest.mark.parametrize("path", ['"downloaded.npy"', "sys.argv[1]", 'f"{sys.argv[1]}.npy"'])
def test_any_other_file_may_not_run_code(path):
    script = f"import sys\nimport numpy as np\n\nprint(np.load({path}).item())\n"
    assert migrator({"prepare.py": PREPARE, "train.py": script}).migrate("train.py").text == script


def test_a_file_of_numbers_needs_no_pickles():
    script = 'import numpy as np\n\nprint(np.load("counts.npy"))\n'
    assert migrator({"prepare.py": PREPARE, "train.py": script}).migrate("train.py").text == script
