"""`torch-migrate convert`: finding files, replacing them, and refusing."""

import errno
import importlib.util
import os
import pickle
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch

from support.checkpoints import FIXTURES, load_safely, old_model, save_old
from support.commands import run, snapshot, write
from torch_migrate.checkpoints import archives, pickling

LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n"
LUA = b"\x04\0\0\0\x01\0\0\0\x03\0\0\0V 1\x0d\0\0\0nn.Sequential"
OLD = (FIXTURES / "programs" / "whole_conv_net" / "model.pt").read_bytes()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_replaces_the_file_and_keeps_the_original(tmp_path):
    path = old_model(tmp_path / "model.pt")
    path.chmod(0o640)
    result = run("convert", "model.pt")
    assert (result.exit_code, result.output.splitlines()[0]) == (
        0,
        "model.pt: converted; the original is model.pt.orig",
    )
    assert load_safely(path)[0].padding_mode == "zeros"
    assert path.stat().st_mode & 0o777 == 0o640
    after = snapshot(tmp_path)
    assert after.keys() == {"model.pt", "model.pt.orig"} and after["model.pt.orig"] == OLD
    assert run("convert", ".").output == "1 file: 1 current.\n"
    assert snapshot(tmp_path) == after


def test_a_search_goes_by_content_and_passes_over_the_rest(tmp_path):
    skipped = [".git/x", "env/lib/x.pt", "x.pt.orig", "__pycache__/x.pt"]
    write(tmp_path, dict.fromkeys(["models/lm.h5", "runs/no_suffix", *skipped], OLD))
    write(tmp_path, {".gitignore": "models\n", "env/pyvenv.cfg": "", "keras.h5": b"\x89HDF\r\n", "data.csv": LFS})
    write(tmp_path, {"vocab.pkl": pickle.dumps({}, 2), "__init__.py": "", "x.safetensors": b"\x02" + bytes(7) + b'{"'})
    np.savez("arrays.npz", a=np.ones(1))
    with zipfile.ZipFile("script.pt", "w") as archive:
        archive.writestr("script/data.pkl", "")
        archive.writestr("script/constants.pkl", "")
    torch.save(torch.nn.LSTM(1, 1), "today.pt")
    save_old(torch.nn.Linear(1, 1).state_dict(), "plain.pt")
    os.symlink("x.pt.orig", "link.pt")
    os.mkfifo("pipe.pt")
    before = snapshot(tmp_path)
    result = run("convert", ".")
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "4 files: 2 converted, 2 current.")
    changed = {name for name, data in snapshot(tmp_path).items() if before.get(name) != data}
    assert changed == {"models/lm.h5", "models/lm.h5.orig", "runs/no_suffix", "runs/no_suffix.orig"}


def zipped():
    torch.save(torch.ones(500), "whole")
    with open("whole", "rb") as file:
        data = file.read()
    os.remove("whole")
    return data


@pytest.mark.parametrize("named", [["bad.pt", "good.pt"], ["."]])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: OLD[:-5], "truncated"),
        (lambda: OLD[:1000], "truncated"),
        (lambda: OLD[:7], "truncated"),
        (lambda: zipped()[:1500], "truncated"),
        (lambda: b"", "truncated: the file is empty"),
        (lambda: LFS, "a Git LFS pointer"),
        (lambda: LUA, "a Lua Torch file"),
        (lambda: "<!DOCTYPE html>", "a web page"),
    ],
)
def test_a_bad_file_gets_one_line_and_does_not_stop_the_others(content, message, named, tmp_path):
    write(tmp_path, {"bad.pt": content(), "good.pt": OLD})
    result = run("convert", *named)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: bad.pt: {message}") and result.stderr.count("\n") == 1
    assert snapshot(tmp_path).keys() == {"bad.pt", "good.pt", "good.pt.orig"}


def test_a_missing_file_is_an_error():
    assert run("convert", "nothing.pt").stderr == "error: nothing.pt: No such file or directory\n"


@pytest.mark.parametrize(("earlier", "backup"), [(b"another", "model.pt.1.orig"), (OLD, "model.pt.orig")], ids="ab")
def test_an_earlier_original_is_never_overwritten(earlier, backup, tmp_path):
    write(tmp_path, {"model.pt": OLD, "model.pt.orig": earlier})
    assert f"the original is {backup}" in run("convert", ".").output
    after = snapshot(tmp_path)
    assert after.pop("model.pt") != OLD
    assert after == {"model.pt.orig": earlier, backup: OLD}


def test_an_original_and_a_read_only_file_are_converted_only_to_elsewhere(tmp_path):
    write(tmp_path, {"a.pt.orig": OLD, "b.pt": OLD})
    os.chmod("b.pt", 0o444)
    assert run("convert", "a.pt.orig", "b.pt").stderr.count("pass --output") == 2
    assert run("convert", "a.pt.orig", "b.pt", "-o", "new").exit_code == 0
    assert {name for name, data in snapshot(tmp_path).items() if data == OLD} == {"a.pt.orig", "b.pt"}


def test_links(tmp_path):
    old_model(tmp_path / "runs" / "7.pt")
    os.symlink("runs/7.pt", "best.pt")
    os.link("runs/7.pt", "twin.pt")
    assert "other hard links" in run("convert", "best.pt", "runs").output
    assert os.readlink("best.pt") == "runs/7.pt"
    assert {name for name, data in snapshot(tmp_path).items() if data == OLD} == {"twin.pt", "runs/7.pt.orig"}


def test_a_file_system_without_hard_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    old_model(tmp_path / "model.pt")
    monkeypatch.setattr(os, "link", refuse)
    assert run("convert", ".").exit_code == 0
    assert {name: data == OLD for name, data in snapshot(tmp_path).items()} == {
        "model.pt": False,
        "model.pt.orig": True,
    }


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_fault_while_writing_leaves_nothing(fault, status, tmp_path, monkeypatch):
    def fail(root, write):
        write(b"half")
        raise fault

    old_model(tmp_path / "model.pt")
    monkeypatch.setattr(pickling, "dump", fail)
    assert run("convert", ".").exit_code == status
    assert snapshot(tmp_path) == {"model.pt": OLD}


def test_a_file_that_does_not_read_back_is_not_put_in_place(tmp_path, monkeypatch):
    def check_after_damage(path, *rest):
        path.write_bytes(path.read_bytes().replace(OLD[-8:], b"damaged!"))
        return check(path, *rest)

    check = archives.check
    old_model(tmp_path / "model.pt")
    monkeypatch.setattr(archives, "check", check_after_damage)
    assert "did not read back" in run("convert", ".").stderr
    assert snapshot(tmp_path) == {"model.pt": OLD}


def test_a_file_that_is_saved_again_meanwhile_is_not_replaced(tmp_path, monkeypatch):
    def check_while_training(*args):
        write(tmp_path, {"model.pt": b"newer"})
        return check(*args)

    check = archives.check
    old_model(tmp_path / "model.pt")
    monkeypatch.setattr(archives, "check", check_while_training)
    assert "another program wrote to it" in run("convert", ".").stderr
    assert snapshot(tmp_path) == {"model.pt": b"newer"}


def test_output(tmp_path):
    write(tmp_path, {"runs/a/model.pt": OLD, "runs/b/model.pt": OLD})
    assert run("convert", "runs/a/model.pt", "-o", "one.pt").exit_code == 0
    assert run("convert", "runs", "-o", "new").exit_code == 0
    before = snapshot(tmp_path)
    assert {name for name in before if before[name] != OLD} == {"one.pt", "new/a/model.pt", "new/b/model.pt"}
    assert "one.pt exists, and is not overwritten" in run("convert", "runs/b/model.pt", "-o", "one.pt").stderr
    assert snapshot(tmp_path) == before
    assert run("convert", "runs/a/model.pt", "runs/b/model.pt", "-o", "flat").exit_code == 2


def test_a_file_from_a_gpu(tmp_path):
    save_old({"w": torch.ones(2)}, "old.pt", device="cuda:1")
    assert "it was on cuda:1, and now loads on the CPU" in run("convert", "old.pt").output
    assert torch.load("old.pt", mmap=True)["w"].tolist() == [1, 1]


def test_a_current_file_from_a_gpu_is_only_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    torch.save(torch.ones(2), "new.pt")
    assert "current; it is on cuda:0" in run("convert", ".").output
    assert run("convert", "new.pt", "-o", "cpu.pt").exit_code == 0
    assert torch.load("cpu.pt").tolist() == [1, 1] and snapshot(tmp_path).keys() == {"new.pt", "cpu.pt"}


def test_dry_run_lists_the_contents_and_the_changes(tmp_path):
    old_model(tmp_path / "model.pt")
    result = run("convert", ".", "--dry-run")
    assert result.exit_code == 1
    assert "1: torch.nn.modules.batchnorm.BatchNorm2d (4 tensors, 12 values)" in result.output
    assert "change  Upsample gains align_corners=True" in result.output
    assert snapshot(tmp_path) == {"model.pt": OLD}


def test_without_the_extra(tmp_path, monkeypatch):
    old_model(tmp_path / "model.pt")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "torch" else name)
    result = run("convert", ".")
    assert (result.exit_code, result.output) == (2, "error: convert needs torch: pip install 'torch-migrate[verify]'\n")
    assert "would be converted" in run("convert", ".", "--dry-run").output


def test_the_users_modules_are_not_imported(tmp_path):
    shutil.copyfile(FIXTURES / "programs" / "whole_language_model" / "model.pt", "model.pt")
    write(tmp_path, {"nets.py": "open('imported', 'w')\n"})
    subprocess.run([sys.executable, "-m", "torch_migrate", "convert", "."], check=True, capture_output=True)
    assert snapshot(tmp_path).keys() == {"nets.py", "model.pt", "model.pt.orig"}


def test_a_second_checkpoint_in_the_file_is_not_lost(tmp_path):
    write(tmp_path, {"two.pt": OLD + OLD})
    assert "more follows the checkpoint" in run("convert", ".").stderr
    assert snapshot(tmp_path) == {"two.pt": OLD + OLD}
    assert run("convert", "two.pt", "-o", "first.pt").exit_code == 1
