"""Rules go by the code. Comments, prose and longer names change nothing."""

import ast

import pytest

from support.rule_fixtures import CHANGED, migrate, migrator
from torch_migrate.transforms.facts import flow
from torch_migrate.transforms.facts.words import Words, words_of

PROSE = (
    "safe_globals, p.grad, param_groups, retain_graph, x.backward(), x.cuda(), CUDA_VISIBLE_DEVICES, load_state_dict,"
    " set_default_tensor_type, set_default_dtype, g['lr'] = 1"
)
ASKING = "arange checkpoint-objects cuda data-attribute default-type index-device step-between-backwards zero-grad"


def words(code, **others):
    return (
        migrator({"main.py": code, **{f"{name}.py": text for name, text in others.items()}}).plan("main.py").facts.words
    )


@pytest.mark.parametrize("fixture", [each for each in CHANGED if each.rule in ASKING.split()], ids=str)
def test_prose_changes_no_edit(fixture):
    prose = f'# {PROSE}\nprint("""{PROSE}""")\n'
    migrated = fixture.migrate(fixture.path.read_text() + prose).text
    assert ast.dump(ast.parse(migrated)) == ast.dump(ast.parse(fixture.after.read_text() + prose))


@pytest.mark.parametrize("code", ["p.grad", "grad = 1", "f(grad=1)", "from a import grad", "getattr(p, 'grad')"])
def test_a_use(code):
    assert words(code).in_file("grad")
    assert words("import other", other=code).in_group("grad")
    assert not words("pass", other=code).in_group("grad")


@pytest.mark.parametrize("code", ["# p.grad", "p.gradient", "upgrade = 1", "print('no grad')"])
def test_no_use(code):
    assert not words(code).in_file("grad")
    assert not words("import other", other=code).in_group("grad")


def test_a_file_that_cannot_be_parsed_may_use_what_it_holds():
    found = words("import other", other="p.grad ((")
    assert found.in_group("grad") and not found.in_group("param_groups")


def test_files_that_lack_a_name_are_not_parsed_for_it():
    project = migrator(
        {"main.py": "import other\n", "other.py": "x = 1\n", "far.py": "import other\n"}, targets=["main.py"]
    )
    assert not Words(project.project.files["main.py"]).in_group("grad")
    assert "parsed" not in vars(project.project.files["far.py"])


def test_calls_and_keys():
    found = words("import a, b", a="Scale(2)\ngroup['lr'] *= 2", b="ReScale(2)  # Scale(2)")
    assert found.files_that_call("Scale") == ["a.py"]
    assert found.group_sets_learning_rate()
    assert not words("print(group['lr'])  # group['lr'] = 2").group_sets_learning_rate()


def test_words_of_a_name():
    assert words_of("use_cudaRNNCell2") == {"use", "cuda", "rnn", "cell"}
    assert words("use_cuda = 1").is_part_of_name_in_group("cuda")
    assert not words("barracuda = 1").is_part_of_name_in_group("cuda")


def test_torch_in_a_comment_makes_no_tensor():
    assert migrate("# Once written with torch.\ndef f(bridge):\n    bridge.reinforce(3)\n").findings == []
    assert migrate("import torch\ndef f(action):\n    action.reinforce(3)\n").findings != []


@pytest.mark.parametrize(
    "call",
    ["resize(size, method)", "resize((4, 4))", "resize(size)", "resize(2, 2, refcheck=False)", "sub('a', size)"],
)
def test_a_method_that_others_have_needs_more_than_a_possible_tensor(call):
    code = (
        "import torch\n"
        f"def scale(image, size, method):\n    return image.{call}\n"
        "scale(torch.ones(4) if flag else load(), load(), load())\n"
    )
    assert migrate(code).text == code


@pytest.mark.parametrize("call", ["resize(3, 4)", "qr()", "solve(b)", "fft(1)", "add(2, b)"])
def test_a_method_that_others_have_is_left_on_what_a_loader_gives(call):
    code = f"import torch\nfor item in torch.utils.data.DataLoader(data, collate_fn=load):\n    y = item.{call}\n"
    assert migrate(code).text == code


def test_resize_of_a_tensor():
    assert "x.reshape(n, 2)" in migrate("import torch\nx = torch.ones(4)\ny = x.resize(n, 2)\n").text


@pytest.mark.parametrize(
    ("name", "is_switch"),
    [("use_cuda", True), ("nGPUs", True), ("ngpu", True), ("gpu0", True), ("barracuda", False), ("lcpunct", False)],
)
def test_a_switch_is_named_by_a_whole_word(name, is_switch):
    code = f"import torch\nif options.{name}:\n    x = torch.ones(1).cuda()\n"
    assert (migrate(code).text == code) is is_switch


@pytest.mark.parametrize(("name", "fills"), [("weights_init", True), ("initialize", True), ("is_finite", False)])
def test_an_initialiser_is_named_by_a_whole_word(name, fills):
    facts = migrator({"main.py": f"{name}(x)\n"}).plan("main.py").facts
    assert flow.is_written(facts.mentions["x"][0], facts) is fills
