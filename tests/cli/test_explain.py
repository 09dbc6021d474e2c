import pytest

from support.commands import run, write
from torch_migrate.report.tracebacks import Frame, clean, user_frames
from torch_migrate.transforms.rules import all_rules

MODEL = """\
from torch.autograd import Variable

def repackage_hidden(h):
    if type(h) == Variable:
        return Variable(h.data)
    return tuple(repackage_hidden(v) for v in h)
"""
PYTHON = """\
Traceback (most recent call last):
  File "model.py", line 6, in repackage_hidden
    return tuple(repackage_hidden(v) for v in h)
  File "/env/lib/python3.11/site-packages/torch/_tensor.py", line 930, in __iter__
    raise TypeError("iteration over a 0-d tensor")
TypeError: iteration over a 0-d tensor
"""
IPYTHON = """\
\x1b[0;31mTypeError\x1b[0m                                 Traceback (most recent call last)
<ipython-input-5-8a3f> in <module>()
----> 1 learn.fit(1)

~/fastai/lm_rnn.py in repackage_var(h)
    237 def repackage_var(h):
--> 238     return tuple(repackage_var(v) for v in h)

File ~/env/lib/python3.11/site-packages/torch/_tensor.py:930, in Tensor.__iter__(self)
--> 930     raise TypeError("iteration over a 0-d tensor")
"""


def test_every_rule_is_listed_and_described():
    listing = run("explain").stdout
    for name, rule in all_rules().items():
        assert f"  {name} " in listing
        assert rule.summary in run("explain", name).stdout


def test_what_is_unknown_exits_1():
    misspelt = run("explain", "pyton2")
    assert misspelt.exit_code == 1 and "`python2`" in misspelt.stderr
    assert run("explain", stdin="KeyError: 'spam'\n").exit_code == 1


def test_a_traceback_gets_its_cause_the_users_line_and_the_command(tmp_path, monkeypatch):
    write(tmp_path, {"model.py": MODEL})
    monkeypatch.chdir(tmp_path)
    result = run("explain", stdin=PYTHON)
    assert result.exit_code == 0
    for text in ("Your line: model.py:6", "[type-test]", "found at model.py:", "Fix: torch-migrate fix ."):
        assert text in result.stdout
    assert (tmp_path / "model.py").read_text() == MODEL


def test_frames_of_ipython():
    assert user_frames(clean(IPYTHON)) == [
        Frame("~/fastai/lm_rnn.py", 238, "return tuple(repackage_var(v) for v in h)"),
        Frame("<ipython-input-5-8a3f>", 1, "learn.fit(1)"),
    ]


@pytest.mark.parametrize(
    "message",
    [
        "TypeError: iteration over a 0-d tensor",
        '  File "backends/backend.py", line 10, in __getattr__\n    raise NotImplementedError\nNotImplementedError',
        "AttributeError: 'Embedding' object has no attribute '_backend'",
        "RuntimeError: \"nll_loss_forward_reduce_cuda_kernel_2d_index\" not implemented for 'Int'",
        "RuntimeError: expected target dtype to be Long or Byte, but got Int",
        "RuntimeError: Expected tensor for argument #1 'indices' to have scalar type Long; but got torch.FloatTensor",
        "RuntimeError: Expected object of backend CUDA but got backend CPU for argument #3 'index'",
        "RuntimeError: Expected all tensors to be on the same device, but found at least two devices",
        "RuntimeError: chunk expects `chunks` to be greater than 0, got: 0",
    ],
)
def test_the_commonest_errors_are_recognised(message):
    result = run("explain", stdin=message)
    assert result.exit_code == 0 and ("By hand:" if "chunk" in message else "Fix:") in result.stdout


def test_each_error_goes_with_its_own_traceback():
    unknown = 'Traceback (most recent call last):\n  File "plot.py", line 3, in <module>\n    show()\nKeyError: 7\n'
    other = unknown.replace("plot.py", "data.py").replace(
        "KeyError: 7", "ValueError: training mode is expected to be boolean"
    )
    first, second = run("explain", stdin=PYTHON + other + unknown).stdout.split("\nError:")
    assert "model.py:6" in first and "[type-test]" in first and "argument-types" not in first
    assert "data.py:3" in second and "[argument-types]" in second and "plot.py" not in second


def test_a_warning_names_its_own_line():
    warning = "net.py:12: FutureWarning: `torch.nn.utils.weight_norm` is deprecated in favor of something\n"
    output = run("explain", stdin=PYTHON + warning).stdout
    assert "Your line: net.py:12" in output.split("\nError:")[1]


@pytest.mark.parametrize(
    "error",
    [
        "ModuleNotFoundError: No module named 'torch.legacy'",
        "RuntimeError: more than one element of the written-to tensor refers to a single memory location",
    ],
)
def test_no_fix_is_offered_where_there_is_no_rewrite(error):
    output = run("explain", stdin=error).stdout
    assert "By hand:" in output and "Fix:" not in output


def test_it_says_when_the_rule_finds_nothing_in_the_users_file(tmp_path, monkeypatch):
    write(tmp_path, {"model.py": "import torch\n" + "\n" * 4 + "list(torch.tensor(1))\n"})
    monkeypatch.chdir(tmp_path)
    output = run("explain", stdin=PYTHON).stdout
    assert "Not found: there is no such place in model.py" in output
    assert "Fix:" not in output and "\nCause:" not in output
