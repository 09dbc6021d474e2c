"""`make test-fastai` installs PyPI's torch, which is built for CUDA. Without a GPU, it fails in ways of its own."""

import pytest
import torch

from torch_migrate.verify.api import Verifier
from torch_migrate.verify.model import Result, Settings
from torch_migrate.verify.text import as_text

pytestmark = pytest.mark.skipif(
    not torch.version.cuda or torch.cuda.is_available(), reason="needs a CUDA build and no GPU: see `make test-fastai`"
)

ADAM = """
import torch
from torch.autograd import Variable

net = torch.nn.Linear(2, 1).cuda()
optimizer = torch.optim.Adam(net.parameters())
net(Variable(torch.ones(1, 2).cuda())).sum().backward()
optimizer.step()
"""


def test_adam_runs_on_the_imitated_gpu():
    with Verifier(Settings(release=(0, 3))) as verifier:
        verdict = verifier.sources(ADAM)
    found = {device.device: (device.result, device.compared.get("parameter")) for device in verdict.devices}
    assert found == dict.fromkeys(["cpu", "imitated"], (Result.EQUIVALENT, 2)), as_text(verdict)
