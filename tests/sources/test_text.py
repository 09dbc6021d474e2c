import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.commands import LEGACY, run
from torch_migrate.api import migrate_source
from torch_migrate.sources.align import align
from torch_migrate.sources.text import Text
from torch_migrate.transforms.model import SourceError


def commented(text, comment, encoding, declared=True):
    return (f"# coding: {encoding}\n" * declared + text.replace("the input", comment)).encode(encoding)


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("input\n", "input\r\n").replace("(n):\n", "(n):\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: commented(text, "entrée\x85", "latin-1"),
    "latin-1 undeclared": lambda text: commented(text, "entrée", "latin-1", declared=False),
    "gbk": lambda text: commented(text, "输入", "gbk"),
    "gbk undeclared": lambda text: commented(text, "输入", "gbk", declared=False),
    "cp932 with a second code": lambda text: commented(text, "@", "cp932").replace(b"@", b"\x87\x90"),
    "cp932 undeclared, a backslash within": lambda text: (text + "s = '表'\n").encode("cp932"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feeds": lambda text: text.replace("def", "\fdef").replace("    return", "\f    return").encode(),
    "false line breaks": lambda text: text.replace("the input", "a\fb\u2028c").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "non-ASCII before the edit": lambda text: text.replace("return ", "return größe, ").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_migrates_like_the_clean_one_and_keeps_its_form(form, tmp_path):
    migrated = migrate_source(LEGACY).text
    assert ".item()" in migrated
    path = tmp_path / "my model.py"
    path.write_bytes(FORMS[form](LEGACY))
    result = run("fix", path)
    assert result.exit_code == 0
    assert path.read_bytes() == FORMS[form](migrated)
    assert ("coding line" in result.stderr) == ("undeclared" in form)


@pytest.mark.parametrize(
    ("data", "cause"),
    [("x = 1".encode("utf-16"), "UTF-16"), (b"x\n\0", "null byte"), (b"# coding: klingon\n", "klingon")],
)
def test_what_is_not_source_is_refused_with_its_cause(data, cause):
    with pytest.raises(SourceError, match=cause):
        Text.decode(data)


LINES = st.lists(st.sampled_from(["", "a = 1", "b = 'é'", "    c", "# note"]), max_size=12)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(LINES, LINES, st.data())
def test_any_new_text_reads_back_as_itself(old, new, data):
    endings = st.sampled_from(["\n", "\r\n", "\r"])
    form = Text.decode("".join(line + data.draw(endings) for line in old).encode())
    text = "".join(line + "\n" for line in new)
    assert Text.decode(form.encode(text)).text == text


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.randoms(use_true_random=True), st.sampled_from([5, 1200]))
def test_an_alignment_covers_both_sides(random, size):
    old = [random.randrange(size) for _ in range(size)]
    new = [item for value in old for item in random.choice([[value]] * 6 + [[], [-1], [value, -2]])]
    blocks = align(old, new)
    assert [value for block in blocks for value in old[block.old_start : block.old_end]] == old
    assert [value for block in blocks for value in new[block.new_start : block.new_end]] == new
    assert all(old[a:b] == new[c:d] for same, a, b, c, d in blocks if same)
    assert size == 5 or sum(b - a for same, a, b, _, _ in blocks if same) > 0.7 * size
