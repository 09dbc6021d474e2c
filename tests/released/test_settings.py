"""What users have written into their projects: rule names, configuration keys and `ignore` comments."""

import json

import pytest

from support.commands import LEGACY, run, write

RULES = """
adam-betas adam-eps align-corners arange async-keyword backend-embedding changed-defaults checkpoint-objects
contiguous-statement cuda data-attribute data-index data-loading dead-package default-type display-names
dropout-default edge-cases empty-tensor fastai-outside fourier index-device instance-function integer-division
integer-scalars iterator-next kept-graph linear-algebra long-indices loss-reduction loss-shapes mask-shape masks
migrated-mark module-names norm-weights numpy-calls numpy-names one-element packed-sequence pandas-dates pandas-dummies
pandas-in-place pandas-names partial-migration python-behaviour python-names python-number python2 python2-division
ragged-array repackage-hidden repeat-zero round-half scalar-first scheduler-step scipy-names sklearn-names softmax-dim
spacy-names sparse-constructor stale-pin step-between-backwards torch-arguments torch-removed torch-renamed
torchvision-names type-test variable view-strides volatile weight-drop zero-grad
""".split()

DROPOUT = "import torch.nn.functional as F\ny = F.dropout(x)\n"
BATCH_NORM = LEGACY + "norm = torch.nn.BatchNorm1d(3)\n"
ASSUMED = LEGACY + "def unknown(loss):\n    return loss.data[0]\n"


def fixed(code, setting=""):
    write(".", {"main.py": code, "pyproject.toml": f"[tool.torch-migrate]\n{setting}\n"})
    result = run("fix", "-", "--stdin-filename", "main.py", stdin=code)
    assert result.exit_code in (0, 1), result.stderr
    return result.stdout


def rules_found(code):
    answer = json.loads(run("check", "--format", "json", "-", stdin=code).stdout)
    return {finding["rule"] for finding in answer["findings"]}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_keeps_its_name(rule):
    assert run("explain", rule).stdout.startswith(f"{rule}: ")
    assert run("check", "--select", rule, "-", stdin="x = 1\n").exit_code == 0


@pytest.mark.parametrize(
    ("setting", "code", "edit"),
    [('from = "0.3"', DROPOUT, "training=False"), ("exact = true", BATCH_NORM, "uniform_")],
)
def test_a_key_that_adds_an_edit(setting, code, edit):
    assert edit not in fixed(code)
    assert edit in fixed(code, setting)


@pytest.mark.parametrize(
    ("setting", "code", "kept"),
    [
        ('select = ["data-index"]', LEGACY, "Variable(torch.ones(n))"),
        ('ignore = ["data-index"]', LEGACY, "[0]"),
        ('exclude = ["main.py"]', LEGACY, LEGACY),
        ("safe-only = true", ASSUMED, "loss.data[0]"),
    ],
)
def test_a_key_that_withholds_an_edit(setting, code, kept):
    assert kept not in fixed(code)
    assert kept in fixed(code, setting)


@pytest.mark.parametrize(
    ("comment", "left"),
    [
        ("", {"variable", "data-index"}),
        ("# torch-migrate: ignore[data-index]", {"variable"}),
        ("# torch-migrate: ignore[variable, data-index]", set()),
        ("#torch-migrate:ignore[variable]", {"data-index"}),
        ("# noqa  # torch-migrate: ignore", set()),
    ],
)
def test_an_ignore_comment_silences_its_line(comment, left):
    code = f"import torch\ny = torch.autograd.Variable(torch.ones(1)).sum().data[0]  {comment}\n"
    assert rules_found(code) & {"variable", "data-index"} == left
    assert "data-index" in rules_found(code + "z = torch.autograd.Variable(torch.ones(1)).sum().data[0]\n")


def test_an_ignore_file_comment_silences_the_file():
    assert rules_found("# torch-migrate: ignore-file\n" + LEGACY) == set()
    found = rules_found("# torch-migrate: ignore-file[data-index]\n" + LEGACY)
    assert "variable" in found and "data-index" not in found
