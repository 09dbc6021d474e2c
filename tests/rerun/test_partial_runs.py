"""A run on some of the files, or with some of the rules, leaves the evidence that the rest will need."""

from support.commands import snapshot, write
from torch_migrate import api

OLD = "import torch\nx = torch.ones(1)\nprint(loss.data[0])\n"


def messages(report, rule):
    return [located.finding.message for _, located in report.findings() if located.finding.rule == rule]


def test_an_unpinned_project_keeps_its_age_from_one_file_to_the_next(tmp_path):
    files = {"main.py": "import model\n" + OLD, "model.py": "import torch\nsteps = torch.arange(0, 3)\n"}
    whole, steps = tmp_path / "whole", tmp_path / "steps"
    for root in (whole, steps):
        write(root, {"pyproject.toml": "", **files})
    api.migrate_paths([whole], write=True)
    assert not api.migrate_paths([steps / "main.py"], write=True).work_left
    api.migrate_paths([steps / "model.py"], write=True)
    assert snapshot(steps)["model.py"] == snapshot(whole)["model.py"] != files["model.py"].encode()


def test_a_selection_that_hides_the_age_says_so(tmp_path):
    write(tmp_path, {"pyproject.toml": "", "a.py": OLD})
    report = api.migrate_paths([tmp_path], api.Options(select=frozenset({"data-index"})))
    assert "--from 0.3" in messages(report, "partial-migration")[0]


def test_a_mark_does_not_hide_the_age_of_the_files_that_are_left(tmp_path):
    main = "import torch\nimport net\nx = torch.autograd.Variable(torch.ones(1))\ntotals = [x.sum()]\n"
    net = "import torch.nn.functional as F\n\ndef thin(x):\n    return F.dropout(x)\n"
    write(tmp_path, {"pyproject.toml": "", "requirements.txt": "torch==0.3.1\n", "main.py": main, "net.py": net})
    api.migrate_paths([tmp_path / "main.py"], write=True)
    marked = snapshot(tmp_path)["main.py"]
    assert marked.count(b"# torch-migrate: migrated") == 1
    api.migrate_paths([tmp_path], write=True)
    assert b"training=False" in snapshot(tmp_path)["net.py"]
    assert snapshot(tmp_path)["main.py"] == marked
