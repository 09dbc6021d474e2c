"""What was put on today's torch before `install` keeps working under the old semantics."""

import shutil
import textwrap

import pytest

from support.legacy_runs import FIXTURES, legacy_run, same_text

START = "from torch_migrate import legacy\nlegacy.install(exact=False)\nlegacy.run_path('main.py')\n"


@pytest.fixture
def on_imitated_gpu(tmp_path):
    def run():
        (tmp_path / "start.py").write_text(START)
        return legacy_run("start.py", cwd=tmp_path, path=[FIXTURES], under=FIXTURES / "pretend_gpu.py")

    return run


def test_a_program_for_a_gpu_runs_on_an_imitated_one_with_pinned_draws(tmp_path, on_imitated_gpu):
    shutil.copytree(FIXTURES / "recorded" / "device_hard_coded_cuda", tmp_path, dirs_exist_ok=True)
    result = on_imitated_gpu()
    assert result.status == 0, result.stderr
    assert same_text(result.stdout, (tmp_path / "expected.txt").read_text())


def test_indices_left_on_the_cpu_fail_on_an_imitated_gpu(tmp_path, on_imitated_gpu):
    shutil.copytree(FIXTURES / "recorded" / "core_sampled_indices", tmp_path, dirs_exist_ok=True)
    assert "both cuda:0 and cpu" in on_imitated_gpu().stderr


def test_hooks_on_backward_and_on_steps_fire_once_each(printed, tmp_path):
    hooks = """
        import torch
        from torch.optim.optimizer import register_optimizer_step_post_hook
        from torch_migrate import legacy
        backward = torch.autograd.backward
        torch.autograd.backward = lambda roots, *rest: (print(roots[0].tolist()), backward(roots, *rest))
        register_optimizer_step_post_hook(lambda o, *_: print(legacy.unwrap(o.param_groups[0]['params'][0]).tolist()))
        legacy.install()
        print(legacy.run_path('main.py')['done'])
    """
    script = """
        import torch
        w = torch.autograd.Variable(torch.ones(1), requires_grad=True)
        (w * 3).backward()
        torch.optim.SGD([w], lr=1).step()
        done = w.data[0]
    """
    assert printed(script, files={"hooks.py": hooks}, under=tmp_path / "hooks.py") == ["[3.0]", "[-2.0]", "-2.0"]


def test_the_model_itself_mixes_no_devices(tmp_path, on_imitated_gpu):
    script = """
        import torch
        from torch import nn
        from torch.autograd import Variable
        from torch.nn.utils import rnn
        net = nn.ModuleList([nn.Embedding(5, 3), nn.GRU(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 2)]).cuda()
        optimizer = torch.optim.Adam(net.parameters())
        words = Variable(torch.cuda.LongTensor([[1, 2], [3, 0]]))
        x = rnn.pad_packed_sequence(net[1](rnn.pack_padded_sequence(net[0](words), [2, 1]))[0])[0][0]
        scores = net[4](net[3](net[2](x)))
        nn.CrossEntropyLoss(torch.ones(2).cuda())(scores[[1, 0]], (words[0] > 1).long()).backward()
        nn.utils.clip_grad_norm(net.parameters(), 0.1)
        optimizer.step()
        print(type(scores.data), type(scores.data.new(2)), type(net.cpu()[4].weight.grad.data))
    """
    (tmp_path / "main.py").write_text(textwrap.dedent(script))
    result = on_imitated_gpu()
    assert result.status == 0, result.stderr
    assert result.stdout == "<class 'torch.cuda.FloatTensor'> " * 2 + "<class 'torch.FloatTensor'>\n"
