"""The API rules where one file's fixtures cannot show them: across files, and against another library's numbers."""

import numpy as np
import pytest
import torch

from support.rule_fixtures import migrate, migrator


def migrated(files, path, **settings):
    return migrator(files, **settings).migrate(path).text


def test_init_name_that_comes_through_a_star_import():
    files = {
        "common.py": "import torch\nfrom torch.nn.init import kaiming_normal\n",
        "model.py": "from common import *\nkaiming_normal(torch.ones(2, 2))\n",
    }
    assert "kaiming_normal_ as kaiming_normal" in migrated(files, "common.py")
    assert migrated(files, "model.py").endswith("import kaiming_normal_\nkaiming_normal_(torch.ones(2, 2))\n")


@pytest.mark.parametrize(
    ("saver", "saved", "allowed"),
    [("train.py", "model", True), ("train.py", "model.state_dict()", False), ("../other/train.py", "model", False)],
)
def test_objects_are_allowed_only_where_a_neighbouring_script_saves_them(saver, saved, allowed):
    files = {
        f"app/{saver}".replace(
            "app/../", ""
        ): f"import torch\nmodel = build()\nmodel.train()\ntorch.save({saved}, out)\n",
        "app/sample.py": "import torch\nloaded = torch.load(path)\nloaded.eval()\n",
    }
    assert ("weights_only=False" in migrated(files, "app/sample.py")) is allowed


def test_scheduler_that_is_stepped_in_another_file_keeps_its_sequence():
    files = {
        "rates.py": "from torch.optim.lr_scheduler import *\ndef make(opt):\n    return ExponentialLR(opt, 0.5)\n",
    }
    names = {}
    exec(migrated(files, "rates.py"), names)
    optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=1.0)
    scheduler, rates = names["make"](optimizer), []
    for _ in range(3):
        optimizer.step()
        scheduler.step()
        rates.append(optimizer.param_groups[0]["lr"])
    assert rates == [1.0, 0.5, 0.25]


def test_fourier_helpers_agree_with_numpy():
    source = "import torch\nhalf = torch.rfft(x, 2)\nback = torch.irfft(half, 2, signal_sizes=x.shape)\n"
    source += "full = torch.rfft(x, 2, True, False)\nagain = torch.ifft(full, 2, True)\n"
    x = np.random.default_rng(0).normal(size=(4, 5))
    names = {"x": torch.from_numpy(x)}
    exec(migrate(source, pin=(1, 4)).text, names)
    np.testing.assert_allclose(torch.view_as_complex(names["half"]), np.fft.rfft2(x), atol=1e-12)
    np.testing.assert_allclose(torch.view_as_complex(names["full"]), np.fft.fft2(x, norm="ortho"), atol=1e-12)
    np.testing.assert_allclose(names["back"], x, atol=1e-12)
    np.testing.assert_allclose(names["again"][..., 0], x, atol=1e-12)
