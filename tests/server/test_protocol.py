"""The real server, in a process of its own, through pytest-lsp's client."""

import pytest
import pytest_asyncio
from lsprotocol import types

from support.commands import LEGACY, run, write
from support.editor import Editor
from torch_migrate.api import migrate_source

pytestmark = pytest.mark.asyncio(loop_scope="module")

HEAD = "import torch\nimport torch.nn.functional as F\nfrom torch.autograd import Variable\n"
MAKER = HEAD + "def batch():\n    return Variable(torch.ones(2, 3), volatile=True)\n"
USER = "import torch\nfrom maker import batch\nlayer = torch.nn.Linear(3, 1)\nout = layer(batch())\n"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def running(tmp_path_factory):
    async with Editor.started(tmp_path_factory.mktemp("unused")) as editor:
        yield editor


@pytest.fixture
def editor(running, tmp_path):
    running.root = tmp_path / "a project"
    write(running.root, {"requirements.txt": "torch==0.3.1\n"})
    running.messages.clear()
    return running


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


async def test_findings_follow_the_unsaved_buffer(editor):
    write(editor.root, {"main.py": "import torch\n"})
    assert await editor.open("main.py") == []
    found = await editor.change("main.py", LEGACY)
    assert {"Variable(torch.ones(n))", "x.sum().data[0]"} <= {editor.covered("main.py", each) for each in found}
    assert await editor.change("main.py", "import torch\n") == []
    assert await editor.change("main.py", LEGACY) == found
    assert await editor.close("main.py") == []


async def test_a_change_in_one_buffer_reaches_the_findings_of_another(editor):
    write(editor.root, {"maker.py": MAKER.replace(", volatile=True", ""), "user.py": USER})
    assert "volatile" not in codes(await editor.open("user.py"))
    await editor.open("maker.py")
    await editor.change("maker.py", MAKER)
    await editor.published("user.py", until=lambda found: "volatile" in codes(found))
    await editor.close("maker.py")  # Unsaved, so the disk counts again.
    assert "volatile" not in codes(await editor.published("user.py", until=lambda found: not found))


async def test_an_undecided_place_links_to_its_origin(editor):
    text = "import pickle\nimport torch\nspots = pickle.load(file)\n\nrows = spots / 5\n"
    (found,) = await editor.open("main.py", text)
    (related,) = found.related_information
    assert (found.code, found.severity) == ("undecided", types.DiagnosticSeverity.Information)
    assert related.location.uri.endswith("/main.py") and related.location.range.start.line == 2
    assert related.message in found.message
    write(editor.root, {"pyproject.toml": "[tool.torch-migrate]\nstrict = true\n"})
    (found,) = await editor.save("main.py")
    assert found.severity == types.DiagnosticSeverity.Error


async def test_a_save_reads_the_disk_again(editor):
    write(editor.root, {"maker.py": "def batch(): pass\n", "user.py": USER})
    assert await editor.open("user.py") == []
    write(editor.root, {"maker.py": MAKER})
    assert codes(await editor.save("user.py")) == ["volatile"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
async def test_positions_count_utf16_and_edits_keep_the_form(editor, ending):
    text = HEAD + "\f\ns = '\u2028'\né = '😀😀'; y = Variable(torch.ones(2)).sum().data[0]; z = '😀'"
    text = text.replace("\n", ending)
    found = await editor.open("main.py", text)
    assert editor.encoding == "utf-16"
    assert "Variable(torch.ones(2)).sum().data[0]" in [editor.covered("main.py", each) for each in found]
    (action,) = await editor.actions("main.py", only=["source.fixAll.torch-migrate"])
    await editor.choose(action)
    assert editor.text("main.py") == migrate_source(text, path=editor.root / "main.py").text != text
    assert await editor.published("main.py") == []


async def test_a_quick_fix_changes_only_its_finding(editor):
    text = HEAD + "a = Variable(torch.ones(1))\nb = Variable(torch.ones(2))\n"
    found = await editor.open("main.py", text)
    (action,) = await editor.actions("main.py", found[-1].range, only=["quickfix"])
    assert action.title == "Write `torch.ones(2)` (variable)"
    await editor.choose(action)
    assert editor.text("main.py") == text.replace("Variable(torch.ones(2))", "torch.ones(2)")
    assert editor.messages == []


async def test_an_edit_that_needs_another_file_says_so_and_brings_it(editor):
    write(editor.root, {"maker.py": MAKER, "user.py": USER.replace("\n", "\r\n")})
    (waiting,) = [each for each in await editor.open("maker.py") if "needs another file" in each.message]
    assert "user.py" in waiting.message
    await editor.choose((await editor.actions("maker.py", waiting.range))[0])
    assert "volatile" not in editor.text("maker.py")
    assert "with torch.no_grad():\r\n    out = layer(batch())\r\n" in editor.text("user.py")
    assert "1 in user.py" in editor.messages[0]


async def test_hover_explains_the_rule(editor):
    found = await editor.open("main.py", LEGACY)
    hover = await editor.hover("main.py", found[-1].range.start)
    first_paragraph = run("explain", found[-1].code).output.split("\n\n")[1]
    assert first_paragraph in hover.contents.value
    assert await editor.hover("main.py", types.Position(2, 0)) is None


async def test_half_typed_code_says_why_and_recovers(editor):
    before = await editor.open("main.py", LEGACY)
    (offered,) = await editor.actions("main.py", only=["source"])
    (error,) = await editor.change("main.py", LEGACY + "def broken(:\n")
    assert error.message.startswith("not checked: cannot parse") and error.range.start.line == 7
    assert await editor.actions("main.py") == []
    assert await editor.edit_of(offered) is None
    assert "has changed since" in editor.messages[0]
    assert await editor.change("main.py", LEGACY) == before


async def test_old_syntax_is_fixed(editor):
    found = await editor.open("main.py", "import torch\ndef f(x, g):\n    return g(x, async=True)\n")
    assert [editor.covered("main.py", each) for each in found] == ["async"]
    await editor.choose((await editor.actions("main.py"))[0])
    assert "g(x, non_blocking=True)" in editor.text("main.py")


async def test_settings_apply(editor):
    write(editor.root, {"pyproject.toml": "[tool.torch-migrate]\nignore = ['variable']\nexclude = ['old/']\n"})
    assert await editor.open("old/main.py", LEGACY) == []
    found = codes(await editor.open("main.py", LEGACY))
    assert found and "variable" not in found
    write(editor.root, {"pyproject.toml": "[tool.torch-migrate]\nignoer = []\n"})
    (error,) = await editor.save("main.py")
    assert "ignoer" in error.message


async def test_a_buffer_that_was_never_saved(editor):
    assert await editor.open("untitled:Untitled-1", LEGACY)
    await editor.choose((await editor.actions("untitled:Untitled-1"))[-1])
    assert editor.text("untitled:Untitled-1") == migrate_source(LEGACY).text


async def test_a_client_without_capabilities_gets_commands(tmp_path):
    async with Editor.started(tmp_path, "--select", "variable", like=None) as editor:
        assert set(codes(await editor.open("main.py", LEGACY))) == {"variable"}
        await editor.choose((await editor.actions("main.py"))[-1])
        assert "x = torch.ones(n)  # the input" in editor.text("main.py")


ASSUMED = "def f(loss):\n    return loss.data[0]\n"


async def test_a_plain_fix_all_makes_only_safe_edits(editor):
    text = HEAD + "import numpy as np\nx = np.float(1)\n" + ASSUMED
    await editor.open("main.py", text)
    (action,) = await editor.actions("main.py", only=["source.fixAll"])
    assert action.kind == "source.fixAll"
    await editor.choose(action)
    assert "x = float(1)" in editor.text("main.py") and ASSUMED in editor.text("main.py")
    assert await editor.actions("main.py", only=["source.fixAll"]) == []
    (action,) = await editor.actions("main.py", only=["source.fixAll.torch-migrate"])
    await editor.choose(action)
    assert "loss.item()" in editor.text("main.py")


async def test_a_plain_fix_all_leaves_what_another_file_needs(editor):
    summer = "from wrapper import wrap\ntotals = [wrap(3).sum()]\n"
    write(editor.root, {"summer.py": summer})
    wrapper = "def wrap(n):\n    return Variable(torch.ones(n))\n"
    await editor.open("wrapper.py", HEAD + "import numpy as np\nx = np.float(1)\n" + wrapper)
    (action,) = await editor.actions("wrapper.py", only=["source.fixAll"])
    await editor.choose(action)
    assert "x = float(1)" in editor.text("wrapper.py") and wrapper in editor.text("wrapper.py")
    assert editor.text("summer.py") == summer and editor.messages == []


async def test_all_source_actions_on_save_are_safe_too(editor):
    await editor.open("main.py", LEGACY)
    automatic = types.CodeActionTriggerKind.Automatic
    on_save = await editor.actions("main.py", only=["source"], trigger=automatic)
    in_menu = await editor.actions("main.py", only=["source"])
    assert [action.kind for action in on_save + in_menu] == ["source.fixAll", "source.fixAll.torch-migrate"]
