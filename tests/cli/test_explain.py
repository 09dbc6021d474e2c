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
    assert result.exit_code == 0 and "Fix:" in result.stdout
