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
        ("  - pytorch::pytorch=0.3.1=py36_2", (0, 3)),
        ("    - pytorch 0.4.1", (0, 4)),
        ("install_requires=['numpy>=1.1', 'torch==0.3.0', 'six'],", (0, 3)),
        ('torch = "==0.3.1"', (0, 3)),
        ('torch = {version = "^1.2"}', (1, 2)),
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
    ("line", "use"),
    [
        ("torch==0.3.1", "torch>=2.6"),
        ("  - python=3.6.4=h123_1", "- python>=3.10"),
        ("requires=['six', 'numpy<1.15'],", "requires=['six', 'numpy>=2.0'],"),
        ('torch = "==1.1.0"', 'torch = ">=2.6"'),
        ("torch>=0.3", None),
        ("torch==2.13.0", None),
        ("torch==0.3.1  # torch-migrate: ignore[stale-pin]", None),
    ],
)
def test_a_stale_pin_gets_the_line_to_use(line, use):
    assert [note.help for note in pins.stale(line)] == ([f"use `{use}`"] if use else [])
