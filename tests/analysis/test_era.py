import pytest

from support.rule_fixtures import migrator

PLAIN = "import torch\nx = torch.ones(1)\n"
WRAPPED = PLAIN + "y = torch.autograd.Variable(x)\n"
OLD = PLAIN + "print(loss.data[0])\n"
NEW = PLAIN + "print(x.item())\n"


@pytest.mark.parametrize(
    ("text", "pin", "release"),
    [
        (PLAIN, (0, 3), (0, 3)),
        (PLAIN, (1, 4), (1, 4)),
        (PLAIN, None, (2, 0)),
        (OLD, (1, 4), (0, 3)),
        (NEW, (0, 3), (2, 0)),
        (NEW, (1, 4), (1, 4)),
        (WRAPPED, None, (0, 3)),
        (WRAPPED, (1, 4), (1, 4)),
        (WRAPPED + "x.item()\n", (0, 3), (0, 3)),
        (WRAPPED + "x.item()\n", None, (0, 4)),
        (PLAIN + "# loss.data[0]\nprint('volatile=True')\n", None, (2, 0)),
        (OLD + "n = x.item() if hasattr(x, 'item') else x[0]\n", None, (0, 3)),
    ],
)
def test_a_files_idioms_outrank_the_pin(text, pin, release):
    era = migrator({"main.py": text}, pin=pin).era("main.py")
    assert era.release == release
    assert era.evidence


def test_a_file_without_idioms_follows_the_project():
    assert migrator({"a.py": PLAIN, "b.py": OLD}, pin=None).era("a.py").legacy
    assert not migrator({"a.py": PLAIN, "b.py": OLD, "c.py": NEW, "d.py": NEW}, pin=None).era("a.py").legacy


def test_from_overrides_everything_but_the_mark():
    assert migrator({"a.py": NEW}, pin=(1, 4), release=(0, 3)).era("a.py").legacy
    assert not migrator({"a.py": "# torch-migrate: migrated\n" + PLAIN}, release=(0, 3)).era("a.py").legacy
