import errno
import os
import signal

import pytest

from support.commands import snapshot, write
from torch_migrate.sources import writing
from torch_migrate.sources.writing import Change

OLD = {"a.py": b"a", "b.py": b"b", "c.py": b"c"}
GROUPS = [[Change("a.py", b"a", b"A"), Change("b.py", b"b", b"B")], [Change("c.py", b"c", b"C")]]


@pytest.fixture
def root(tmp_path):
    write(tmp_path, OLD)
    return tmp_path


def test_the_mode_is_kept_and_nothing_is_left_behind(root):
    (root / "a.py").chmod(0o751)
    assert writing.commit(root, GROUPS) == {}
    assert snapshot(root) == {"a.py": b"A", "b.py": b"B", "c.py": b"C"}
    assert (root / "a.py").stat().st_mode & 0o777 == 0o751


def test_a_file_that_changed_on_disk_holds_back_its_group_alone(root):
    (root / "b.py").write_bytes(b"edited")
    failures = writing.commit(root, GROUPS)
    assert "changed on disk" in failures["b.py"] and "b.py" in failures["a.py"]
    assert snapshot(root) == {"a.py": b"a", "b.py": b"edited", "c.py": b"C"}


@pytest.mark.parametrize("room", range(4))
def test_a_full_disk_leaves_every_file_as_it_was_or_whole(room, root, monkeypatch):
    calls = iter(range(100))

    def fsync(descriptor):
        if next(calls) >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    failures = writing.commit(root, GROUPS)
    assert set(failures) == set(OLD) and "No space" in failures["c.py"]
    assert snapshot(root) == OLD


def test_ctrl_c_waits_for_the_last_rename(root, monkeypatch):
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (signal.raise_signal(signal.SIGINT), replace(*paths)))
    with pytest.raises(KeyboardInterrupt):
        writing.commit(root, GROUPS)
    assert snapshot(root) == {"a.py": b"A", "b.py": b"B", "c.py": b"C"}


def test_a_new_file_gets_the_usual_mode(root):
    (root / "plain.py").touch()
    assert writing.commit(root, [[Change("new.py", None, b"N"), *GROUPS[0]]]) == {}
    assert (root / "new.py").read_bytes() == b"N"
    assert (root / "new.py").stat().st_mode == (root / "plain.py").stat().st_mode


def test_a_file_that_has_appeared_is_not_overwritten(root):
    failures = writing.commit(root, [[*GROUPS[0], Change("c.py", None, b"N")]])
    assert set(failures) == set(OLD) and snapshot(root) == OLD
