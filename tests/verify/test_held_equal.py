"""What differs between any two runs or releases is no difference, and excusing it hides nothing else."""

import importlib.metadata
import sysconfig
import venv
from pathlib import Path

import pytest

from torch_migrate.verify import bindings
from torch_migrate.verify.model import Result, Settings
from torch_migrate.verify.text import as_text

OLD = {"release": (0, 3)}


def assert_equivalent(verdict):
    assert verdict.result is Result.EQUIVALENT, as_text(verdict)


def test_temporary_names(check):
    code = """
    import os, tempfile
    {}
    folder = tempfile.mkdtemp(prefix='{}')
    kept = [os.path.basename(folder), dict.fromkeys([tempfile.mkstemp(dir='.')[1]])]
    print(folder, flush=True)
    os.system('echo ' + folder)
    """
    assert_equivalent(check(code.format("", "a"), code.format("tempfile.mkdtemp()", "a")))
    assert check(code.format("", "a"), code.format("", "b")).result is Result.DIFFERS


def test_param_groups_are_compared_by_the_options_that_both_have(check):
    code = """
    w = nn.Parameter(torch.ones(2))
    optimizer = torch.optim.Adam([w])
    w.sum().backward()
    optimizer.step()
    for group in optimizer.param_groups:
        group['lr'] *= {}
    saved = optimizer.state_dict()
    """
    assert_equivalent(check(code.format(2), **OLD))
    assert check(code.format(2), code.format(3), **OLD).divergence.name == "saved.param_groups[0].lr"


def test_a_namespace_prints_its_fields_in_one_order(check):
    code = "import argparse\nprint('options: %s' % argparse.Namespace({}))"
    assert_equivalent(check(code.format("lr=0.1, epochs=1"), code.format("epochs=1, lr=0.1")))
    assert check(code.format("lr=0.1, epochs=1"), code.format("epochs=2, lr=0.1")).result is Result.DIFFERS


def test_loader_workers(check):
    code = """
    import random
    from torch.utils.data import DataLoader
    class Noisy:
        def __len__(self):
            return 4
        def __getitem__(self, index):
            return torch.rand(1) + random.random() + np.random.rand() + self.offset
    def start(worker):
        Noisy.offset = {}
    loader = DataLoader(Noisy(), 2, num_workers=2, worker_init_fn=start, timeout=60)
    print(list(loader), loader.num_workers)
    """
    assert_equivalent(check(code.format(1), **OLD))
    assert check(code.format(1), code.format(2), **OLD).result is Result.DIFFERS


def test_an_iterable_dataset_keeps_its_workers(check):
    code = """
    class Shards(torch.utils.data.IterableDataset):
        def __iter__(self):
            yield torch.utils.data.get_worker_info().id
    seen = list(torch.utils.data.DataLoader(Shards(), None, num_workers=2))
    """
    assert_equivalent(check(code, "seen = [0, 1]"))


@pytest.mark.parametrize(
    "made",
    [
        "torch.Tensor(size)",
        "torch.LongTensor(size)",
        "torch.ones(1).new(size)",
        "torch.zeros(1).resize_(size)",
        "torch.FloatTensor(torch.FloatStorage(size))",
        "torch.empty(size)",
        "torch.empty_like(torch.ones(size))",
        "np.empty(size)",
    ],
)
def test_uninitialised_memory_holds_zeros(check, made):
    code = "for size in (5, 1000, 100000):\n    torch.ones(size), np.ones(size)\n    print(bool(({} != 0).any()))"
    assert_equivalent(check(code.format("np.zeros(1)"), code.format(made)))


def test_the_clearing_that_a_gpu_gets_leaves_given_values_alone(check):
    code = """
    from torch_migrate.verify.worker import memory
    torch.use_deterministic_algorithms(True)  # As on a GPU. It fills fresh memory with NaN.
    memory.clear_on_any_device()
    x = torch.ones(2)
    made = [torch.empty(2, requires_grad=True), torch.empty_like(x), x.new_empty(2), x.new(2), x.new([3, 4])]
    """
    assert_equivalent(check(code, "made = [torch.zeros(2)] * 4 + [torch.tensor([3.0, 4.0])]"))


def test_collated_bools_were_longs_but_other_longs_may_not_become_bools(check):
    code = "for flags in torch.utils.data.DataLoader([True, False], 2):\n    pass\nmask = (torch.ones(2) > 0){}"
    assert_equivalent(check(code.format(".long()"), **OLD))
    assert check(code.format(".long()"), code.format(""), **OLD).divergence.name == "mask"


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        ("NEW = not torch.__version__.startswith('0.3')", {"NEW"}),
        ("V = tuple(int(n) for n in torch.__version__.split('.')[:2])\nOLD = V < (0, 4)", {"V", "OLD"}),
        ("if hasattr(torch, 'no_grad'):\n    NEW = True\nelse:\n    NEW = False\nsize = 3", {"NEW"}),
        ("NEW = LooseVersion(torch.__version__) > LooseVersion('0.4')\nloss = x.item() if NEW else x[0]", {"NEW"}),
        ("x = train(torch.__version__)\ny = torch.ones(2) if torch.__version__ > '1' else 0", set()),
        ("x = torch.__version__\nfor x in data:\n    pass", set()),
    ],
)
def test_which_variables_only_tell_the_release(code, flags):
    assert bindings.release_flags(code) == flags


def test_a_release_flag_from_another_module(verifier, tmp_path):
    (tmp_path / "compat.py").write_text("import torch\nOLD = torch.__version__.startswith('0.3')\n")
    (tmp_path / "main.py").write_text("from compat import *\nsize = 3\n")
    verdict = verifier.scripts(tmp_path / "main.py", tmp_path / "main.py", Settings(**OLD))
    assert (verdict.result, verdict.devices[0].compared) == (Result.EQUIVALENT, {"variable": 1})


def test_python_2_in_an_interpreter_that_has_only_torch_and_numpy(check, tmp_path):
    venv.create(tmp_path, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path}))
    wanted = ["torch", "numpy", "typing_extensions", "sympy", "mpmath", "networkx", "jinja2", "markupsafe", "filelock"]
    wanted += [each.name for each in importlib.metadata.distributions() if each.name.startswith(("nvidia", "cuda"))]
    for distribution in map(importlib.metadata.distribution, wanted):
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(distribution.locate_file(name))
    verdict = check("print 7 / 2", "print(7 // 2)", python=str(tmp_path / "bin" / "python"), **OLD)
    assert_equivalent(verdict)
