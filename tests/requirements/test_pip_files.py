from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.commands import run, write
from torch_migrate.api import migrate_paths

WHEEL = "http://download.pytorch.org/whl/cu80/torch-0.3.1-cp36-cp36m-linux_x86_64.whl"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("torch==0.3.1", "torch>=2.6"),
        ("Torch == 0.3.0.post4   # see the README", "Torch>=2.6   # see the README"),
        ("torch>=0.2, <0.4", "torch>=2.6"),
        ("torch (==0.3.1)", "torch>=2.6"),
        ("torch==0.3.1+cu92", "torch>=2.6"),
        ("torch==0.1.12_2", "torch>=2.6"),
        ("pytorch==0.3.1", "torch>=2.6"),
        ("torch[opt]==0.3.1 ; sys_platform != 'win32'", "torch[opt]>=2.6 ; sys_platform != 'win32'"),
        (WHEEL, "torch>=2.6"),
        (f"{WHEEL} ; sys_platform == 'linux'", "torch>=2.6 ; sys_platform == 'linux'"),
        (f"torch @ {WHEEL}", "torch>=2.6"),
        ("-e git+https://github.com/pytorch/pytorch.git@v0.3.1#egg=torch", "torch>=2.6"),
    ],
)
def test_the_note_and_the_flag_give_the_same_line(old, new, check):
    write(".", {"requirements.txt": old + "\n"})
    assert [each.finding.help for _, each in migrate_paths(["requirements.txt"]).findings()] == [f"use `{new}`"]
    check("requirements.txt", old + "\n", new + "\n")
    Requirement(new.partition("#")[0])


def test_a_list_that_conda_exported_stays_one_for_conda(check):
    old = "pytorch=0.3.1=py36_cuda8.0.61_cudnn7.0.5_2\n"
    write(".", {"requirements.txt": old})
    assert "use `pytorch>=2.6`" in run("check", ".").stdout
    check("requirements.txt", old, "# $ conda create --name <env> --file <this file>\npytorch>=2.6\n")


def test_slips_that_pip_never_accepted(check):
    check("requirements.txt", "python==3.6\ntorch=0.3.1\ncv2\npickle\n", "torch>=2.6\nopencv-python\n")


def test_without_the_flag_the_pins_stay():
    write(".", {"requirements.txt": "torch==0.3.1\nsklearn\n", "main.py": "import cv2\n"})
    assert run("fix", ".").exit_code == 0
    assert Path("requirements.txt").read_text() == "torch==0.3.1\nsklearn\n"


def test_all_else_stays_as_it_is(check):
    rest = """
        # Read this first.
        -c constraints.txt
        -f https://download.pytorch.org/whl/torch_stable.html
        --extra-index-url https://example.org/simple

        -e git+https://example.org/me/tools.git@abc123#egg=tools
        ./vendor/thing
        requests[socks]==2.32.3  # current
        obscure==1.2
        scipy>=0.19
        enum34==1.1.6; python_version < "3.4"
        numpy==1.14; python_version == "2.7"
        pandas==0.22  # torch-migrate: ignore[stale-pin]
        """
    output = check("requirements.txt", rest + "torch==0.3.1\n", rest + "torch>=2.6\n")
    assert "kept the pins of obscure" in output


def test_a_freeze_of_2018_is_loosened_as_a_whole(check):
    check(
        "requirements.txt",
        """
        backports.shutil-get-terminal-size==1.0.0
        certifi==2018.1.18
        cffi==1.11.5
        en-core-web-sm==2.0.0
        enum34==1.1.6
        futures==3.2.0
        h5py==2.7.1
        matplotlib==2.1.2
        mkl-fft==1.0.0
        olefile @ file:///tmp/build/80754af9/olefile_1234/work
        Pillow==5.0.0
        pkg-resources==0.0.0
        scikit-learn==0.19.1
        sklearn==0.0
        subprocess32==3.2.7
        torch==0.3.1
        tqdm==4.66.1
        """,
        """
        certifi>=2018.1.18
        cffi>=1.17
        h5py>=3.11
        matplotlib>=3.9
        olefile
        Pillow>=10.0
        scikit-learn>=1.5
        torch>=2.6
        tqdm==4.66.1
        """,
    )


def test_a_modern_project_is_left_alone(check):
    text = "torch==2.7.1\nnumpy<2\npandas==2.0.3\nPyYAML==6.0\ndataclasses\nvisdom\nobscure==0.1\n"
    code = "import numpy\nimport torch\n\nx = torch.linalg.norm(torch.ones(2))\n"
    assert "Nothing to change" in check("requirements.txt", text, text, {"main.py": code})


def test_one_ancient_pin_dates_a_file_whose_torch_was_raised_by_hand(check):
    check("requirements.txt", "torch>=2.6\nnumpy==1.14\npandas==2.0.3\n", "torch>=2.6\nnumpy>=2.0\npandas>=2.2\n")


def test_a_lower_bound_is_raised_only_for_old_code(check):
    check("requirements.txt", "torch>=1.4\n", "torch>=1.4\n", {"main.py": "import torch\ntorch.no_grad()\n"})
    check("requirements.txt", "torch>=0.3\n", "torch>=2.6\n")


def test_hashes_go_with_the_pins_that_they_were_for(check):
    output = check(
        "requirements.txt",
        """
        --require-hashes
        six==1.16.0 \\
            --hash=sha256:aa
            # via torch
        torch==0.3.1 \\
            --hash=sha256:bb \\
            --hash=sha256:cc
        """,
        """
        six==1.16.0
            # via torch
        torch>=2.6
        """,
    )
    assert "lock the file again" in output


def test_nothing_is_added_to_a_current_lock(check):
    text = "torch==2.7.1 --hash=sha256:bb\n"
    assert "also imports numpy" in check("requirements.txt", text, text, {"main.py": "import numpy\n"})


def test_addresses_that_no_longer_serve(check):
    check(
        "requirements.txt",
        "--index-url https://download.pytorch.org/whl/cu92\ntorch==0.3.1\ngit://github.com/a/b.git#egg=b\n",
        "torch>=2.6\ngit+https://github.com/a/b.git#egg=b\n",
    )


def test_a_comment_keeps_the_line_that_it_is_about(check):
    check("requirements.txt", "torch\n\n# Types\ntyping\n", "torch\n\n# Types\n# typing  # part of Python 3\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "latin-1"])
@pytest.mark.parametrize(("line_end", "last"), [("\n", ""), ("\r\n", "\r\n"), ("\r\n", "")])
def test_a_file_keeps_its_form(encoding, line_end, last, fix):
    def saved(*lines):
        mark = "\ufeff" if "16" in encoding else ""
        return (mark + line_end.join(lines) + last).encode(encoding)

    fix({"requirements.txt": saved("torch==0.3.1", "# café", "six", "enum34"), "plot.py": "import yaml\n"})
    assert Path("requirements.txt").read_bytes() == saved("torch>=2.6", "# café", "six", "pyyaml")


def test_the_preview_of_utf_16_is_readable():
    write(".", {"requirements.txt": "torch==0.3.1\r\n".encode("utf-16")})
    assert b"\n-torch==0.3.1\r\n+torch>=2.6\r\n" in run("diff", "--pins", ".").stdout_bytes


def test_an_included_file_counts(fix):
    files = {"requirements.txt": "-r requirements/base.txt\n", "requirements/base.txt": "torch==0.3.1\n"}
    fix(files | {"requirements-dev.txt": "pytest==3.2\n", "test_it.py": "import pytest\n"})
    assert Path("requirements.txt").read_text() == "-r requirements/base.txt\n"
    assert Path("requirements/base.txt").read_text() == "torch>=2.6\n"
    assert Path("requirements-dev.txt").read_text() == "pytest>=7.4\n"
