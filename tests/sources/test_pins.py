import pytest

from torch_migrate.sources import pins
from torch_migrate.transforms.model import TODAY


@pytest.mark.parametrize(
    ("line", "release"),
    [
        ("torch==0.3.1", (0, 3)),
        ("Torch == 0.2.0.post3  # old", (0, 2)),
        ("torch<0.4", (0, 3)),
        ("torch>=0.2,<=0.3.1", (0, 3)),
        ("torch~=1.4.0", (1, 4)),
        ("torch>=0.4", (0, 4)),
        ("torch>=0.3", None),
        ("torch<3", None),
        ("torch", None),
        ("# torch==0.3.1", None),
        ("torchtext==0.2.3\nfacenet-pytorch==0.3.1", None),
        ("wheels/cu80/torch-0.3.1-cp36-cp36m-linux_x86_64.whl", (0, 3)),
        ("torch @ https://example.org/cu92/torch-0.4.1%2Bcu92-cp36-cp36m-linux_x86_64.whl", (0, 4)),
        ("-e git+https://github.com/pytorch/pytorch.git@v0.3.1#egg=torch", (0, 3)),
        ("torch==1.4.0+cu92 ; sys_platform == 'linux' \\\n    --hash=sha256:00", (1, 4)),
        ("torch==0.1.12_2", (0, 1)),
        ("torch=0.3.1", (0, 3)),
        ("pytorch=0.3.1=py36_cuda8.0.61_cudnn7.0.5_2", (0, 3)),
        ("fastai==0.7.0", (0, 3)),
        ("fastai==0.7.0\ntorch==0.4.1", (0, 4)),
        ("fastai==1.0.61", None),
    ],
)
def test_the_release_that_a_pin_means(line, release):
    assert [pin.release for pin in pins.pins("requirements.txt", line)] == ([release] if release else [])


@pytest.mark.parametrize(
    ("line", "first", "last"),
    [
        ("torch==1.4.0", (1, 4), (1, 4)),
        ("torch>=1.4", (1, 4), TODAY),
        ("torch>=1.0,<1.3", (1, 0), (1, 2)),
        ("torch>=0.3,<0.5", (0, 3), (0, 4)),
        ("torch<2", (0, 3), (1, 99)),
        ("torch<0.5\nfastai==0.7.0", (0, 3), (0, 3)),
    ],
)
def test_a_pin_is_a_range(line, first, last):
    assert [(pin.release, pin.latest) for pin in pins.pins("requirements.txt", line)] == [(first, last)]


@pytest.mark.parametrize(
    ("path", "text", "line", "release"),
    [
        ("environment.yml", "dependencies:\n  - pytorch::pytorch=0.3.1=py36_2", 2, (0, 3)),
        ("environment.yml", "dependencies:\n  - numpy\n  - pytorch 0.4.1", 3, (0, 4)),
        ("environment.yml", "dependencies:\n- pip:\n  - torch==1.1.0", 3, (1, 1)),
        ("setup.py", "setup(install_requires=['numpy>=1.1', 'torch==0.3.0', 'six'])", 1, (0, 3)),
        ("setup.py", "print 'old'\nNEEDS = ['torch==0.3.0']\nsetup(install_requires=NEEDS)", 2, (0, 3)),
        ("setup.py", "os.system('pip install http://example.org/torch-0.3.1-cp36-none-any.whl')", 1, (0, 3)),
        ("setup.cfg", "[options]\ninstall_requires =\n    torch==1.2.0", 3, (1, 2)),
        ("Pipfile", '[packages]\ntorch = "==0.3.1"', 2, (0, 3)),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntorch = {version = "^1.2"}', 2, (1, 2)),
        ("pyproject.toml", '[project]\ndependencies = [\n  "torch~=1.7.1",\n]', 3, (1, 7)),
    ],
)
def test_each_format_is_evidence(path, text, line, release):
    assert [(pin.line, pin.release) for pin in pins.pins(path, text + "\n")] == [(line, release)]


@pytest.mark.parametrize("line", ["torch==0.3.1", "torch>=1.4", "torch<2", "torch>=1.0,<1.3", "fastai==0.7.0", "torch"])
def test_a_record_reads_as_the_pin_that_it_replaces(line):
    old = pins.pins("requirements.txt", line)
    record = pins.record_of(old[0] if old else None)
    assert pins.pins("requirements.txt", f"{record}\ntorch>=2.6\n") == old


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[tool.flit.metadata]\nrequires = ["torch==0.3.1"]\n'),
        ("environment.yml", "dependencies:\n\t- pytorch=0.3.1\n"),
        ("requirements.txt", "# torch==1.4\ntorch==0.3.0.post4 numpy\n"),
    ],
    ids=["another tool's table", "no valid YAML", "no valid line"],
)
def test_a_pin_that_no_installer_would_take_still_dates_the_code(path, text):
    assert [(pin.line, pin.release) for pin in pins.pins(path, text)] == [(2, (0, 3))]
