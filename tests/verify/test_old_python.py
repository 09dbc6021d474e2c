"""The worker in a real old interpreter. `make test-old-python` sets one up, with Python 3.6 and torch 1.0.0."""

import ast
import os
from pathlib import Path

import pytest

from torch_migrate.verify import worker
from torch_migrate.verify.model import Result, Settings

OLD = os.environ.get("TORCH_MIGRATE_OLD_PYTHON")
PORTS = Path(__file__).parents[2] / "fixtures" / "wrong_ports"
needs_old = pytest.mark.skipif(not OLD, reason="it needs Python 3.6 with torch 1.0.0: run `make test-old-python`")


@pytest.mark.parametrize("path", sorted(Path(worker.__file__).parent.glob("*.py")), ids=lambda path: path.name)
def test_the_worker_is_self_contained_python_36(path):
    tree = ast.parse(path.read_text(), feature_version=(3, 6))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert not {"__future__", "dataclasses"} & imported
    assert all(name.startswith("torch_migrate.verify.worker") for name in imported if name.startswith("torch_migrate"))


@needs_old
@pytest.mark.parametrize(
    "name", ["floor_division", "zero_grad_momentum", "scheduler_ahead", "leaf_without_detach", "indices_on_cpu"]
)
def test_ports_whose_old_meaning_torch_1_0_still_had(verifier, name):
    right, wrong = (
        verifier.scripts(PORTS / name / "before.py", PORTS / name / port, Settings(legacy_python=OLD))
        for port in ("right.py", "wrong.py")
    )
    assert right.before == "torch 1.0.0, Python 3.6"
    assert (right.result, wrong.result) == (Result.EQUIVALENT, Result.DIFFERS), right.devices


@needs_old
def test_draws_printing_batch_norm_and_adam_agree_across_releases(check):
    code = """
    model = nn.Sequential(nn.Linear(3, 4, bias=False), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1, eps=1e-3)
    for x in torch.utils.data.DataLoader(torch.randn(12, 3), 4, shuffle=True):
        optimizer.zero_grad()
        model(x).pow(2).mean().backward()
        optimizer.step()
    print(model, model[0].weight, x > 0)
    """
    verdict = check(code, legacy_python=OLD)
    assert verdict.result is Result.EQUIVALENT, verdict.devices
    assert check(code, legacy_python=OLD, exact=True).result is Result.DIFFERS


@needs_old
def test_the_after_side_in_the_old_interpreter(check):
    verdict = check("x = torch.tensor([3]) / 2", python=OLD)
    assert (verdict.after, verdict.divergence.name) == ("torch 1.0.0, Python 3.6", "x")


@needs_old
def test_limits_hold_in_the_old_interpreter(check):
    verdict = check("while True: pass", "x = 1", legacy_python=OLD, timeout=2)
    assert "did not finish" in verdict.devices[0].failures[0].message


@needs_old
def test_namespaces_workers_param_groups_and_fresh_memory_agree_across_releases(check):
    code = """
    import argparse
    print(argparse.Namespace(lr=0.1, epochs=1))
    for size in (3, 100, 5000):
        torch.ones(size) + 1
        print(torch.Tensor(size).abs().sum(), torch.ones(1).resize_(size).abs().sum())
    for batch in torch.utils.data.DataLoader(range(4), num_workers=2, collate_fn=lambda _: np.random.rand()):
        print(batch)
    optimizer = torch.optim.Adam(nn.Linear(2, 1).parameters())
    group, saved = optimizer.param_groups[0], optimizer.state_dict()
    """
    verdict = check(code, legacy_python=OLD)
    assert verdict.result is Result.EQUIVALENT, verdict.devices
