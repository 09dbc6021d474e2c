"""`legacy-run` as a user meets it, and the old Python around torch."""

import importlib.util

import pytest
from click.testing import CliRunner

from torch_migrate.cli.legacy_run import legacy_run


def test_arguments_and_exit_status_are_the_scripts(run):
    result = run("import sys\nprint(__name__, sys.argv)\nsys.exit(7)", "--exact", "--help", "x")
    assert (result.status, result.stdout) == (7, "__main__ ['main.py', '--exact', '--help', 'x']\n")


def test_a_crash_shows_only_the_users_frames(run):
    result = run("import torch\n\ntorch.ones(2) + torch.ones(2).long()")
    assert result.status == 1
    assert result.stderr.count('File "') == 1
    assert 'main.py", line 3' in result.stderr
    assert "found type torch.LongTensor" in result.stderr


def test_a_syntax_error_names_its_line(run):
    result = run("x = 1\ny = = 2\n")
    assert result.status == 1
    assert 'main.py", line 2' in result.stderr


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("from torch.utils.serialization import load_lua; load_lua('x')", "load_lua"),
        ("import torch.legacy.nn as old; old.Linear(1, 1)", "torch.legacy.nn.Linear"),
        ("torch.nn.Linear(1, 1)._backend.LSTMCell", "_backend.LSTMCell"),
        ("torch.ones(1, 2, 2).btrifact()", "btrifact"),
    ],
)
def test_what_is_not_modelled_is_named_and_cannot_be_swallowed(run, statement, name):
    result = run(f"import torch\ntry:\n    {statement}\nexcept Exception:\n    pass")
    assert result.status == 2
    assert f"{name} of torch 0.3 is not modelled" in result.stderr


def test_without_torch_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    result = CliRunner().invoke(legacy_run, [__file__])
    assert result.exit_code == 2
    assert "torch-migrate[verify]" in result.stderr


@pytest.mark.parametrize(("options", "expected"), [((), "False 0.0307"), (("--no-exact",), "True 0.5000")])
def test_exact_is_the_default(printed, options, expected):
    script = """
        import torch
        w = torch.autograd.Variable(torch.zeros(1), requires_grad=True)
        (-w).backward()
        torch.optim.Adam([w], lr=1, eps=1).step()
        print((torch.nn.BatchNorm1d(9).weight.data == 1).all(), '%.4f' % w.data[0])
    """
    assert printed(script, options=options) == [expected]


def test_python_2_divides_integers_by_flooring_unless_it_opted_out(printed):
    script = """
        import numpy as np
        import modern
        class Box: size = 7
        n, sizes = -7, [7, 8]
        n /= 2
        sizes[0] /= 2
        Box.size /= 2
        print n, sizes, Box.size, 7 / 2.0, (np.arange(3) / 2).tolist(), modern.half
    """
    modern = "from __future__ import division\nhalf = 7 / 2\nif 0: print half\n"
    assert printed(script, files={"modern.py": modern}) == ["-4 [3, 8] 3 3.5 [0, 0, 1] 3.5"]


def test_python_2_iterators_have_next_and_other_objects_keep_their_own(printed):
    script = """
        import torch
        class Playlist(object):
            def next(self): return 'track'
        numbers = (n for n in [1, 2])
        print numbers.next(), numbers.next(), iter('ab').next(), Playlist().next()
        print torch.nn.Linear(3, 2).parameters().next().numel()
    """
    assert printed(script) == ["1 2 a track", "6"]


def test_python_2_keeps_its_line_numbers(run):
    result = run("import os\nprint reduce(max, [1, 2])\nprint {}.has_key(1)\nraise ValueError, 'here'\n")
    assert 'main.py", line 4' in result.stderr


def test_the_users_modules_get_old_syntax_and_leave_no_bytecode(printed, tmp_path):
    files = {
        "kit/__init__.py": "from moving import move",
        "kit/moving.py": "import torch\ndef move(x): return x.cuda(async=True), torch.__version__",
    }
    script = "import sys; sys.dont_write_bytecode = False\nimport kit, torch\nprint(kit.move(torch.ones(1))[1])"
    assert printed(script, files=files) == ["0.3.1"]
    assert not list(tmp_path.rglob("*.pyc"))


def test_an_installed_library_keeps_todays_torch_and_takes_old_values(printed):
    library = """
        import torch
        def head(): return torch.nn.Linear(2, 1)
        modern = hasattr(torch, 'no_grad')
    """
    script = """
        import sys; sys.path.append('site-packages')
        import library, torch
        net = torch.nn.Sequential(torch.nn.Linear(2, 2), library.head()).double()
        net(torch.autograd.Variable(torch.ones(3, 2).double())).sum().backward()
        print(library.modern, hasattr(torch, 'no_grad'), list(net.parameters())[-1].grad.data[0], len(net.state_dict()))
    """
    assert printed(script, files={"site-packages/library.py": library}) == ["True False 3.0 4"]


def test_stop_iteration_ends_a_generator(printed):
    assert printed(
        "def pairs(items):\n  while True: yield next(items), next(items)\nprint(list(pairs(iter('abc'))))"
    ) == ["[('a', 'b')]"]


def test_numpy_takes_ragged_lists_and_arrays_of_one_element(printed):
    script = """
        import numpy as np, torch
        loss = torch.FloatTensor([0.5]).numpy()
        print('%.1f' % -loss, np.round([1.0, loss], 1).tolist(), np.array([[1], [2, 3]]).dtype, np.int is int)
    """
    assert printed(script) == ["-0.5 [1.0, 0.5] object True"]


def test_modules_and_checkpoints_survive_pickling(printed):
    script = """
        import copy, pickle, torch
        from torch import nn
        net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.ReLU(), nn.utils.weight_norm(nn.Linear(2, 1))).eval()
        net.activation, x = nn.functional.relu, torch.autograd.Variable(torch.randn(3, 2))
        torch.save({'net': net, 'kind': torch.FloatTensor, 'state': net.state_dict()}, 'saved')
        saved = torch.load('saved')
        for twin in (saved['net'], pickle.loads(pickle.dumps(net))):
            print(twin(x).equal(net(x)), twin[0].weight is net[0].weight, type(twin[0].weight).__name__)
        print(saved['kind'], type(saved['state']['0.bias']), copy.deepcopy(net[0]).bias.requires_grad)
    """
    floats = "<class 'torch.FloatTensor'>"
    assert printed(script) == ["True False Parameter"] * 2 + [f"{floats} {floats} True"]
