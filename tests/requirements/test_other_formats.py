import os
from pathlib import Path

import pytest

USES_MORE = {"plot.py": "import cv2\nimport numpy\n"}


def test_a_conda_export(check):
    check(
        "environment.yml",
        """
        name: old
        channels:
          - pytorch
          - defaults
        dependencies:
          - ca-certificates=2017.08.26=h1d4fec5_0
          - certifi=2018.1.18=py36_0
          - cudatoolkit=8.0=3
          - libgcc-ng=7.2.0=hdf63c60_3
          - mkl=2018.0.1=h19d6760_4
          - numpy=1.14.2=py36hdbf6ddf_0
          - olefile=0.45.1=py36_0
          - python=3.6.4=hc3d631a_1
          - bcolz=1.2.0=py36_0
          - cuda90=1.0=h6433d27_0
          - pytorch::pytorch=0.3.1=py36_cuda9.0.176_cudnn7.0.5_2  # GPU
          - "torchvision 0.2.0 py36h17b6947_1"
          - pip:
            - isoweek==1.3.3
        prefix: /home/me/anaconda3/envs/old
        """,
        """
        name: old
        channels:
          - conda-forge
          - defaults
        dependencies:
          - certifi>=2018.1.18
          - numpy>=2.0
          - olefile>=0.45.1
          - python>=3.10
          - pytorch>=2.6  # GPU
          - "torchvision>=0.21"
          - pip:
            - isoweek>=1.3.3
            - bcolz-zipline
            - opencv-python
        prefix: /home/me/anaconda3/envs/old
        """,
        USES_MORE,
    )


def test_an_environment_gets_the_sections_that_it_lacks(check):
    check(
        "environment.yml",
        "name: a\ndependencies:\n- python=2.7\n- bcolz\n",
        """
        name: a
        channels:
        - conda-forge
        dependencies:
        - python>=3.10
        - pip
        - numpy
        - pytorch>=2.6
        - pip:
          - bcolz-zipline
          - opencv-python
        """,
        USES_MORE,
    )


def test_a_pip_section_that_is_emptied_goes(check):
    before = "channels: [soumith, defaults]\ndependencies:\n  - pytorch=0.3\n  - pip:\n    - enum34\n"
    check("environment.yml", before, "channels: [conda-forge, defaults]\ndependencies:\n  - pytorch>=2.6\n")


def test_an_environment_that_includes_the_requirements_gets_nothing_twice(check):
    text = "dependencies:\n  - pip\n  - pip:\n    - -r requirements.txt\n"
    check("environment.yml", text, text, {"requirements.txt": "torch==0.3.1\n"} | USES_MORE)
    assert Path("requirements.txt").read_text() == "torch>=2.6\nnumpy\nopencv-python\n"


def test_an_environment_that_does_not_parse_is_an_error(fix):
    output = fix({"environment.yml": "dependencies:\n  - a: [\n"}, status=2)
    assert "error: environment.yml:3: not valid YAML" in output
    assert not os.path.exists("requirements.txt")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "setup(name='é', install_requires=['torch==0.3.1', 'enum34', 'six', 'python-dateutil', 'futures'],"
            " python_requires='~=2.7')",
            "setup(name='é', install_requires=['torch>=2.6', 'six', 'python-dateutil', 'numpy',\n"
            "                                  'opencv-python'], python_requires='>=3.10')",
        ),
        (
            'NEEDS = [\n    "enum34",\n    "torch<0.4"  # old\n]\nsetup(install_requires=NEEDS, python_requires=">=3")',
            'NEEDS = [\n    "torch>=2.6",  # old\n    "numpy",\n    "opencv-python",\n]\n'
            'setup(install_requires=NEEDS, python_requires=">=3")',
        ),
        (
            "a = ('enum34', 'numpy')\nb = []\nb.append('torch==0.3')\nsetup(**{'install_requires': list(a) + b})",
            "a = ('numpy',)\nb = [\"opencv-python\"]\nb.append('torch>=2.6')\n"
            "setup(**{'install_requires': list(a) + b})",
        ),
        (
            "setup(install_requires=[], extras_require={'cv': ['opencv-python==3.4.0.12']})",
            """setup(install_requires=["numpy", "torch>=2.6"], extras_require={'cv': ['opencv-python>=4.10']})""",
        ),
    ],
)
def test_setup_py(before, after, check):
    check("setup.py", f"raise SystemExit('ran')\n{before}\n", f"raise SystemExit('ran')\n{after}\n", USES_MORE)


def test_a_bracket_is_not_left_alone_on_its_line(check):
    check("setup.py", "setup(install_requires=['torch',\n    'enum34'])\n", "setup(install_requires=['torch'])\n")


def test_a_tuple_stays_one(check):
    check("setup.py", "setup(install_requires=('enum34', 'torch'))\n", "setup(install_requires=('torch',))\n")


def test_setup_py_is_migrated_and_updated_at_once(check):
    before = "print 'hello'\nsetup(install_requires=['torch==0.3.1'])\n"
    check("setup.py", before, "print('hello')\nsetup(install_requires=['torch>=2.6'])\n")


def test_a_setup_py_that_reads_its_list_is_left(check):
    text = "setup(install_requires=open('requirements.txt').read().splitlines())\n"
    check("setup.py", text, text, {"requirements.txt": "torch==0.3.1\n"})
    assert Path("requirements.txt").read_text() == "torch>=2.6\n"


def test_a_library_does_not_require_what_only_its_examples_import(check):
    files = {"lib/__init__.py": "import scipy\n", "examples/plot.py": "import matplotlib\n"}
    output = check(
        "setup.py", "setup(install_requires=['torch'])\n", "setup(install_requires=['torch', 'scipy'])\n", files
    )
    assert "outside the package imports them: matplotlib" in output


def test_setup_cfg(check):
    check(
        "setup.cfg",
        """
        [options]
        python_requires = >=3.5, <3.7
        install_requires =
            torch==0.3.1  # old
            # a remark
            enum34
            numpy

        [options.extras_require]
        plots = matplotlib==2.1
        """,
        """
        [options]
        python_requires = >=3.10
        install_requires =
            torch>=2.6  # old
            # a remark
            numpy
            opencv-python

        [options.extras_require]
        plots = matplotlib>=3.9
        """,
        USES_MORE,
    )


def test_pyproject_toml(check):
    check(
        "pyproject.toml",
        """
        [project]
        description = "for torch==0.3.1"
        requires-python = "==3.6.*"
        dependencies = [
            "torch==0.3.1",  # "old"
            "numpy[x]<1.15; python_version > '3'",
        ]
        """,
        """
        [project]
        description = "for torch==0.3.1"
        requires-python = ">=3.10"
        dependencies = [
            "torch>=2.6",  # "old"
            "numpy[x]>=2.0; python_version > '3'",
            "opencv-python",
        ]
        """,
        USES_MORE,
    )


def test_poetry(check):
    check(
        "pyproject.toml",
        '[tool.poetry.dependencies]\npython = "~3.6"\ntorch = {version = "^0.3", optional = true}\nnumpy = "^1.14"\n',
        '[tool.poetry.dependencies]\npython = ">=3.10"\ntorch = {version = ">=2.6", optional = true}\nnumpy = ">=2.0"\n'
        'opencv-python = "*"\n',
        USES_MORE,
    )


def test_pipfile(check):
    output = check(
        "Pipfile",
        '[packages]\ntorch = "==0.3.1"\n"enum34" = "*"\nsklearn = "*"\n\n[requires]\npython_version = "3.6"\n',
        '[packages]\ntorch = ">=2.6"\nscikit-learn = "*"\nnumpy = "*"\nopencv-python = "*"\n\n[requires]\n',
        USES_MORE,
    )
    assert "pipenv lock" in output
