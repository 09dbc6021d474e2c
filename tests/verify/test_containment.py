import os
import signal
import subprocess
import sys
import time

import pytest

from torch_migrate.verify import workspace
from torch_migrate.verify.model import Result, Settings, VerifyError

linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
MODERN = Settings(release=(2, 0))


def alive(pid):
    return os.path.exists(f"/proc/{pid}")


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize(
    ("code", "settings", "result", "words"),
    [
        ("while True: pass", {"timeout": 2}, Result.UNKNOWN, "did not finish in 2 s"),
        ("while True: print('x' * 1000)", {"output": 1 << 20}, Result.UNKNOWN, "printed more than"),
        ("import os\nwhile True: os.write(2, b'x' * 1000)", {"output": 1 << 20}, Result.UNKNOWN, "printed more than"),
        pytest.param("torch.ones(1 << 28)", {"memory": 256 << 20}, Result.UNKNOWN, "more than 256 MiB", marks=linux),
        ("import os\nos.abort()", {}, Result.DIFFERS, "killed by signal 6"),
        ("import os\nos.kill(os.getpid(), 9)", {}, Result.UNKNOWN, "the machine runs out of memory"),
        ("import os\nos._exit(5)", {}, Result.DIFFERS, "left with status 5"),
        ("input()", {}, Result.DIFFERS, "EOFError"),
    ],
)
def test_a_bad_end_gets_a_clear_verdict(check, code, settings, result, words):
    verdict = check("x = 1", code, **settings)
    assert verdict.result is result
    assert words in verdict.devices[0].failures[-1].message


@linux
def test_no_process_is_left_even_if_it_detached(check, tmp_path):
    pids = tmp_path / "pids"
    code = f"""
    import subprocess
    for detached in (False, True):
        print(subprocess.Popen(['sleep', '60'], start_new_session=detached).pid, file=open({str(pids)!r}, 'a'))
    """
    assert check(code).result is Result.EQUIVALENT
    assert [alive(pid) for pid in pids.read_text().split()] == [False] * 4


def test_data_loader_workers(check):
    verdict = check("for batch in torch.utils.data.DataLoader(range(4), 2, num_workers=1):\n    print(batch)")
    assert (verdict.result, verdict.devices[0].compared["output"]) == (Result.EQUIVALENT, 2)


def test_the_users_folder_is_untouched_and_the_copies_are_removed(verifier, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (tmp_path / "weights").write_text("precious")
    (project / "weights").symlink_to(tmp_path / "weights")
    (project / "helper.py").write_text("")
    (project / "main.py").write_text(
        "import helper, tempfile\nprint(open('weights').read())\nopen('weights', 'w')\nopen('new', 'w')\n"
        "tempfile.mkdtemp()"
    )
    assert verifier.scripts(project / "main.py", project / "main.py", MODERN).result is Result.EQUIVALENT
    assert sorted(path.name for path in project.iterdir()) == ["helper.py", "main.py", "weights"]
    assert (tmp_path / "weights").read_text() == "precious"
    assert not list(verifier.bench.server().scratch.glob("run-*"))


def test_a_script_in_a_crowded_folder_takes_only_its_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "BESIDE_SCRIPT_LIMIT", (2, 1000))
    monkeypatch.setattr(workspace, "FOLDER_LIMIT", (2, 1000))
    for name, text in {"main": "import os, a as b", "a": "from c import d", "c": "", "unrelated": ""}.items():
        (tmp_path / f"{name}.py").write_text(text)
    program = workspace.of_script(tmp_path / "main.py")
    assert [path.name for path in program.files] == ["main.py", "a.py", "c.py"]
    assert "is large" in program.notes[0]
    with pytest.raises(VerifyError, match="too large"):
        workspace.of_folder(tmp_path, "main.py")


@linux
@pytest.mark.parametrize(("blow", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_nothing_is_left_when_the_command_is_stopped(tmp_path, blow, status):
    scratch, pids, script = tmp_path / "scratch", tmp_path / "pids", tmp_path / "project" / "main.py"
    scratch.mkdir()
    script.parent.mkdir()
    pids.touch()
    script.write_text(f"import os, time\nopen({str(pids)!r}, 'a').write('%d ' % os.getpid())\ntime.sleep(200)\n")
    start = "import signal; signal.signal(2, signal.default_int_handler)\n"  # A background job inherits "ignore".
    start += "from torch_migrate.cli import main; main()"
    command = [sys.executable, "-c", start, "verify", script, script, "--from", "2.0"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)}, stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(pids.read_text().split()) == 2)
        process.send_signal(blow)
        assert b"Traceback" not in process.stderr.read()
        assert process.wait() == status
    wait_until(lambda: not list(scratch.iterdir()))
    assert not any(map(alive, pids.read_text().split()))


def test_sides_that_collide_in_a_folder_outside_their_copies_run_again_in_turn(check, tmp_path):
    """Whichever gets the folder holds it until the other has failed to, which happens only once."""
    code = f"""
    import os, time
    folder, failed = {str(tmp_path / "shared")!r}, {str(tmp_path / "failed")!r}
    try:
        os.mkdir(folder)
    except OSError:
        open(failed, "w").close()
        raise
    while not os.path.exists(failed):
        time.sleep(0.01)
    os.rmdir(folder)
    x = torch.ones(1)
    """
    assert check(code).result is Result.EQUIVALENT
