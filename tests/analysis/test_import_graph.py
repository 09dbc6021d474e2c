import pytest

from support.rule_fixtures import migrator

TWO_HELPERS = {"app/first/helper.py": "", "app/second/helper.py": ""}
MODELS = {"models/__init__.py": "", "models/resnet.py": "", "models/vgg.py": "", "other/resnet.py": ""}


def imports(files, path):
    return sorted(module.path for module in migrator(files).project.files[path].imports)


@pytest.mark.parametrize(
    "setup",
    [
        "sys.path.append('../second')",
        "sys.path.insert(0, 'app/second/')",
        "sys.path.extend(['../missing', '../second'])",
        "sys.path += ['../second']",
        "sys.path = ['../second'] + sys.path",
        "sys.path.append(os.path.join(os.path.dirname(__file__), os.pardir, 'second'))",
        "sys.path.append(os.path.split(os.path.realpath(__file__))[0] + '/../second')",
        "HERE = dirname(abspath(__file__))\nHERE = dirname(HERE)\nsys.path.insert(\n    1, '%s/second' % HERE)",
        "sys.path.insert(0, str(Path(__file__).resolve().parent.parent / 'second'))",
        "top = pathlib.Path(__file__).parents[2]\nsys.path.append(f'{top}/app/second')",
        "for folder in ('../second',):  # ours\n    if folder not in sys.path: sys.path.append(folder)",
        "def add(path):\n    sys.path.insert(0, path)\nadd(osp.join(osp.dirname(__file__), '..', 'second'))",
        "print 'Python 2'\nsys.path.append('../first')\nsys.path.insert(0, '../second')",
    ],
)
def test_a_folder_on_the_path_decides_between_modules_of_one_name(setup):
    files = {"app/tools/run.py": f"import sys\n{setup}\nimport helper\n", **TWO_HELPERS}
    assert imports(files, "app/tools/run.py") == ["app/second/helper.py"]


@pytest.mark.parametrize(
    "setup",
    [
        "# sys.path.append('../second')",
        "sys.path.append(os.environ['HOME'] + '/second')",
        "sys.path.append('../../../app/second')",
        "self.path.append('../second')",
    ],
)
def test_what_is_not_known_to_be_on_the_path_decides_nothing(setup):
    files = {"app/tools/run.py": f"import sys\n{setup}\nimport helper\n", **TWO_HELPERS}
    assert imports(files, "app/tools/run.py") == []


def test_only_the_front_of_the_path_comes_before_the_scripts_folder():
    files = {"app/first/run.py": "sys.path.insert(0, '../second')\nimport helper\n", **TWO_HELPERS}
    assert imports(files, "app/first/run.py") == ["app/second/helper.py"]
    files["app/first/run.py"] = "sys.path.append('../second')\nimport helper\n"
    assert imports(files, "app/first/run.py") == ["app/first/helper.py"]


def test_the_path_holds_for_the_files_around_the_one_that_sets_it():
    files = {
        "tools/_paths.py": "import sys\nsys.path.extend(['../lib', '../app/second'])\n",
        "tools/run.py": "import _paths\nimport helper, net\n",
        "lib/net.py": "import helper\n",
        **TWO_HELPERS,
    }
    assert imports(files, "tools/run.py") == ["app/second/helper.py", "lib/net.py", "tools/_paths.py"]
    assert imports(files, "lib/net.py") == ["app/second/helper.py"]


@pytest.mark.parametrize(
    ("code", "loaded"),
    [
        ("importlib.import_module('models.vgg')", ["vgg"]),
        ("__import__('models.vgg', fromlist=['Net'])", ["vgg"]),
        ("import_module('.vgg', package='models')", ["vgg"]),
        ("importlib.import_module('models.' + args.arch).Net()", ["resnet", "vgg"]),
        ("import_module('models.%s' % args.arch)", ["resnet", "vgg"]),
        ("import_module('.'.join(['models', args.arch]))", ["resnet", "vgg"]),
        ("import_module('models.res{}'.format(args.kind))", ["resnet"]),
        ("def load(arch):\n    name = f'models.{arch}'\n    return import_module(name)", ["resnet", "vgg"]),
    ],
)
def test_a_computed_import_loads_what_its_name_may_be(code, loaded):
    expected = ["models/__init__.py", *(f"models/{name}.py" for name in loaded)]
    assert imports({"main.py": code, **MODELS}, "main.py") == expected


def test_a_package_loads_its_own_modules():
    files = {**MODELS, "models/__init__.py": "def get(name):\n    return import_module('.' + name, __name__)\n"}
    assert imports(files, "models/__init__.py") == ["models/resnet.py", "models/vgg.py"]


@pytest.mark.parametrize("code", ["import_module(args.name)", "# import models", "print('import_module(\"models\")')"])
def test_a_comment_or_a_name_without_a_known_start_loads_nothing(code):
    assert imports({"main.py": code, **MODELS}, "main.py") == []


def test_find_by_prefix():
    project = migrator({"main.py": "", "net_a.py": "", "net_b.py": "", **MODELS}).project

    def found(importer, prefix):
        return [module.path for module in project.find_by_prefix(project.files[importer], prefix)]

    assert found("main.py", "net_") == ["net_a.py", "net_b.py"]
    assert found("main.py", "models.") == ["models/resnet.py", "models/vgg.py"]
    assert found("models/vgg.py", ".") == ["models/resnet.py"]
    assert found("main.py", "") == found("main.py", "torch.") == []
