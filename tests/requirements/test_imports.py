import os
from pathlib import Path

import pytest

from support.commands import notebook, run, write
from torch_migrate.requirements import distributions, retired
from torch_migrate.transforms.rules.stack.dead_package import DEAD


def requirements(folder="."):
    return Path(folder, "requirements.txt").read_text().splitlines()


def test_a_new_file_has_what_the_migrated_code_imports(fix):
    code = """
        import os, cPickle, imp
        import cv2, yaml
        from PIL import Image
        from google.protobuf import text_format
        from sklearn.metrics import f1_score
        import helper, pkg.inner
        from . import sibling
        # import seaborn
        "import nltk"

        def later():
            import skimage.io

        try:
            import ujson
        except ImportError:
            import simplejson
        if TYPE_CHECKING:
            import pandas
        """
    files = {"app.py": code, "lib/helper.py": "", "pkg/inner.py": "", "setup.py": "import setuptools\n"}
    fix(files | {"book.ipynb": notebook("%matplotlib inline\nimport h5py")})
    expected = ["h5py", "opencv-python", "pillow", "protobuf", "pyyaml", "scikit-image", "scikit-learn", "torch>=2.6"]
    assert requirements() == expected


def test_an_import_that_the_migration_adds_or_removes_counts(fix):
    fix({"app.py": "from sklearn.externals import joblib\n\njoblib.dump(1, 'a')\n"})
    assert requirements() == ["joblib", "torch>=2.6"]


def test_an_unknown_module_is_named_and_never_installed(fix):
    output = fix({"app.py": "import lab_secrets\n"})
    assert requirements() == ["torch>=2.6", "# also imported, from packages that are not known: lab_secrets"]
    assert "not known: lab_secrets" in output


def test_what_is_listed_under_another_name_is_not_added(check):
    text = "torch\nopencv-python-headless\nPillow-SIMD\nPyYAML\npython-magic\n"
    assert "not known" not in check("requirements.txt", text, text, {"app.py": "import cv2, PIL, yaml, magic\n"})


def test_a_file_of_the_project_hides_a_package_only_where_python_would_find_it(fix):
    fix({"a/run.py": "import fire\n", "a/fire.py": "", "pkg/__init__.py": "import lmdb\n", "pkg/lmdb.py": ""})
    assert requirements() == ["lmdb", "torch>=2.6"]


def test_each_folder_with_requirements_speaks_for_its_own_code(fix):
    fix({"a/requirements.txt": "six\n", "a/run.py": "import scipy\n", "b/run.py": "import nltk\n"})
    assert (requirements("a"), requirements()) == (["six", "scipy"], ["nltk", "torch>=2.6"])


def test_no_file_is_made_for_code_that_needs_nothing(fix):
    fix({"main.py": "import os\n"})
    assert not os.path.exists("requirements.txt")


def test_a_successor_settles_the_finding_on_a_dead_package(fix):
    code = "import bcolz\nimport torchtext\n\nbcolz.open('a')\ntorchtext.data.Field()\n"
    output = fix({"app.py": code, "requirements.txt": "torch==0.3.1\nbcolz==1.2.0\n"})
    assert requirements() == ["torch>=2.6", "bcolz-zipline", "torchtext==0.6.0"]
    assert "Left for you" not in output
    assert run("check", ".").exit_code == 0


@pytest.mark.parametrize("listed", ["", "torchtext>=0.2.1\n", "torchtext==0.2.3\n"])
def test_a_field_with_a_tensor_type_keeps_the_torchtext_that_takes_it(listed, fix):
    field = "import torch\nimport torchtext\n\nscore = torchtext.data.Field(tensor_type=torch.FloatTensor)\n"
    other = "import torchtext\n\nbatches = torchtext.data.Iterator(rows, 8, device=-1)\n"
    fix({"app.py": field, "other.py": other, "requirements.txt": f"torch==0.3.1\n{listed}"})
    assert requirements() == ["torch>=2.6", "torchtext==0.2.3"]
    assert (Path("app.py").read_text(), Path("other.py").read_text()) == (field, other)
    write(".", {"requirements.txt": "torch>=2.6\ntorchtext==0.6.0\n"})
    assert "install torchtext==0.2.3" in run("check", ".").output


def test_an_import_with_a_stand_in_is_not_optional(fix):
    fix({"app.py": "import bcolz\n\n\ndef load(path):\n    return bcolz.open(path)\n"})
    assert "except (ImportError, OSError)" in Path("app.py").read_text()
    assert "bcolz-zipline" in requirements()


def test_a_later_torchtext_has_no_successor(fix):
    code = "import torch\nfrom torchtext.legacy import data\n\ndata.Field()\n"
    output = fix({"main.py": code, "requirements.txt": "torchtext==0.9.1\n"}, status=1)
    assert not [line for line in requirements() if line.startswith("torchtext")]
    assert output.count("manual[dead-package]") == 1


@pytest.mark.parametrize(
    ("code", "status"),
    [("import warpctc_pytorch\n", 1), ("def loss():\n    import warpctc_pytorch\n", 0), ("", 0)],
)
def test_a_dead_end_is_work_only_if_the_code_needs_it(code, status, fix):
    fix({"app.py": code, "requirements.txt": "torch\nwarpctc-pytorch==0.1\n"}, status=status)
    assert requirements() == ["torch", "# warpctc-pytorch==0.1  # dead: use nn.CTCLoss"]


@pytest.mark.parametrize("module", ["conv_learner", "text"])
def test_old_fastai_needs_a_copy_which_is_then_read_as_old(module, fix):
    files = {"app.py": f"from fastai.{module} import *\n", "requirements.txt": "fastai==0.7.0\n"}
    assert "put a copy of fastai 0.7" in fix(files, status=1)
    assert requirements()[1].startswith("# fastai==0.7.0")
    copy = "import torch.nn.functional as F\n\n\ndef drop(x):\n    return F.dropout(x)\n"
    fix({"fastai/__init__.py": "", f"fastai/{module}.py": copy})
    assert "training=False" in Path(f"fastai/{module}.py").read_text()
    assert requirements()[1:] == ["torch>=2.6"]


def test_a_copy_of_fastai_takes_the_place_of_its_pin(fix):
    fix({"app.py": "import fastai\n", "fastai/__init__.py": "", "requirements.txt": "fastai==0.7.0\n"})
    assert requirements() == ["torch>=2.6"]


@pytest.mark.parametrize(("targets", "added"), [("a, b, c, _", ["gym==0.23.1", "pygame"]), ("a, b, c, d, _", ["gym"])])
def test_gym_is_the_release_that_the_code_fits(targets, added, fix):
    fix({"app.py": f"import gym\n\nenv = gym.make('a')\n{targets} = env.step(0)\n", "requirements.txt": "torch\n"})
    assert requirements() == ["torch", *added]


@pytest.mark.parametrize("module", DEAD)
def test_the_tables_agree_with_the_rule_on_dead_packages(module):
    if "install" in DEAD[module]:
        assert f"install {distributions.provider(module)}" in DEAD[module]
    else:
        assert distributions.provider(module) is None
        assert DEAD[module] in retired.DEAD_ENDS.values()
