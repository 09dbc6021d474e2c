"""Every layer, loss, optimizer and scheduler, saved by a real release, gives after converting what it gave there."""

import importlib
import json
import re
import shutil
import sys
import warnings

import pytest
import torch

from support.checkpoints import FIXTURES, load, upgraded
from support.commands import run

RECORDED = {path.stem: json.loads(path.read_text()) for path in sorted(FIXTURES.glob("releases/*.json"))}

NOT_RECORDED = {
    "Optimizer": "it is abstract",
    "RNNCellBase": "it has no forward pass",
    "SyncBatchNorm": "it ran only on a GPU; its state is a BatchNorm's",
    "DistributedDataParallel": "it needs a process group; test_layers.py has one that is made by hand",
    "DistributedDataParallelCPU": "the same",
}
# They give other numbers, and `convert` says so in these words.
REPORTED = {
    ("0.3.1", "nn.MultiLabelSoftMarginLoss(size_average=False)"): "now averages over the classes",
    ("1.10.2", "optim.NAdam(0.1)"): "counted its momentum twice",
    ("1.10.2", "optim_state.NAdam(0.1)"): "counted its momentum twice",
}
# 1.0.0 summed this by mistake, and nothing in a file tells it from 1.0.1.
UNKNOWABLE = {("1.0.0", "nn.PoissonNLLLoss(reduce=False)")}


@pytest.fixture(scope="module")
def trials():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FIXTURES)
        patch.setattr(sys, "dont_write_bytecode", True)
        yield importlib.import_module("trials")
    del sys.modules["trials"], sys.modules["own_layers"]


def outcome(trials, name, value):
    kind, _, made = name.partition(".")
    if kind == "optim":
        return trials.try_optimizer(*value)
    if kind == "optim_state":
        optimizer = trials.optimizer_for(made, value[0])
        optimizer.load_state_dict(value[1])
        return trials.try_optimizer(value[0], optimizer)
    if kind == "lr":
        return trials.try_scheduler(*value)
    if kind == "lr_state":
        optimizer = trials.optimizer_for("SGD(0.1,momentum=0.9)", trials.model_for("SGD"))
        scheduler = trials.scheduler_for(made, optimizer)
        optimizer.load_state_dict(value[0])
        scheduler.load_state_dict(value[1])
        return trials.try_scheduler(optimizer, scheduler)
    assert type(value).__name__ in repr(value)  # Printing reads attributes that a pass does not.
    return trials.try_layer(value, dict(trials.LAYERS)[name])


def differences(trials, release, values):
    """The cases whose outputs, gradients or weights are not those that were recorded, each with what it gives."""
    found = {}
    for name, recorded in RECORDED[release]["results"].items():
        expected = {part: pytest.approx(numbers, rel=1e-4, abs=2e-5) for part, numbers in recorded.items()}
        result = outcome(trials, name, values[name])
        if result != expected:
            found[release, name] = result
    return found


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("release", RECORDED)
def test_outputs_and_a_training_step_are_those_of_the_release(trials, release, tmp_path):
    path = shutil.copyfile(FIXTURES / "releases" / f"{release}.pt", tmp_path / "all.pt")
    printed = run("convert", path).output
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        values = torch.load(path, weights_only=False)

    excused = {case for case in [*REPORTED, *UNKNOWABLE] if case[0] == release}
    assert differences(trials, release, values).keys() == excused
    reports = {REPORTED[case] for case in excused - UNKNOWABLE}
    assert all(words in printed for words in reports)
    left = [line for line in printed.splitlines() if line.startswith("  left")]
    assert [line for line in left if not any(words in line for words in reports)] == []
    assert upgraded(path)[1].changes == []


@pytest.mark.parametrize("release", sorted(RECORDED.keys() - {"1.10.2"}))
def test_every_public_class_is_recorded(release):
    recorded = {re.match(r"\w+\.(\w+)", name)[1] for name in RECORDED[release]["results"]}
    unsaveable = {"ReduceLROnPlateau"} if release == "0.3.1" else set()  # It held a lambda.
    assert set(RECORDED[release]["classes"]) - recorded - set(NOT_RECORDED) == unsaveable


@pytest.mark.parametrize("release", RECORDED)
def test_safe_globals_are_enough_for_all_but_methods(trials, release, tmp_path):
    def without_methods(values):
        return {
            name: value
            for name, value in values.items()
            if not re.match(r"own\.Bound|own\.Holder\(torch|lr\.Cyclic", name)
        }

    loaded = load(FIXTURES / "releases" / f"{release}.pt", tmp_path, without_methods)
    assert loaded.keys() == without_methods(RECORDED[release]["results"]).keys()


@pytest.mark.parametrize("path", sorted(FIXTURES.rglob("*.pt")), ids=lambda path: path.name)
def test_a_fixture_holds_no_source_and_no_absolute_path(path):
    assert not re.search(rb"/(tmp|home|root|work|usr)/|site-packages|def forward", path.read_bytes())
