import json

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
    "cp932 undeclared, a harmless backslash": lambda text: (text + "s = '表示'  # '表'\n").encode("cp932"),
    "cp932 with a stray byte": lambda text: commented(text, "@", "cp932").replace(b"@", b"\x85\x87\x90"),
    "latin-1 undeclared, on the first line": lambda text: ("# André\n" + text).encode("latin-1"),
    "latin-1 undeclared, in the edit": lambda text: text.replace("x", "größe").replace("(n)", "(ñ)").encode("latin-1"),
    "latin-1 undeclared, before an escape": lambda text: (text + "s = 'café\\n'\n").encode("latin-1"),
    "latin-1 declared below a name": lambda text: "# André\n".encode("latin-1") + commented(text, "é", "latin-1"),
    "latin-1 declared, with cr": lambda text: (b"#!python\n" + commented(text, "é", "latin-1")).replace(b"\n", b"\r"),
    "utf-8 undeclared, under ascii": lambda text: b"# coding: ascii\n" + commented(text, "输入", "utf-8", False),
    "emacs": lambda text: b"# -*- coding: latin-1-unix -*-\n" + commented(text, "é", "latin-1", False),
    "python's own alias": lambda text: b"# coding: iso-latin-1\n" + commented(text, "é", "latin-1", False),
    "bom and another coding line": lambda text: ("# coding: gbk\n" + text + "# 输入\n").encode("utf-8-sig"),
    "the letters that stand in for bytes": lambda text: text.replace("the input", "\U00010669").encode(),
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
    assert ("coding line" in result.stderr) == ("undeclared" in form or "stray" in form)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("x = 1".encode("utf-16"), "UTF-16"),
        (b"x\n\0", "null byte"),
        (b"# coding: klingon\n", "cannot have: klingon"),
        (b"# coding: utf-16\n", "cannot have: .*utf-16"),
        (b"# coding: hex\n", "cannot have: hex"),
        (b"# coding: iso2022_jp\n# \x1b$B~~\n", "not valid in iso2022_jp"),
        ("# \U00010669".encode() + b"\xe9\n", "no coding line that fits"),
    ],
)
def test_what_is_not_source_is_refused_with_its_cause(data, cause):
    with pytest.raises(SourceError, match=cause):
        Text.decode(data)


@pytest.mark.parametrize(
    "line",
    [
        "s = '表'",
        "s = '表' + str(total(1).data[0])  # it's",  # It parses, with the code taken for part of the string.
        "s = '表user'",  # It would pass for Python 2, and get a second backslash.
        "s = f'本{total}'",
        "表 = 1",
    ],
)
def test_code_that_only_its_encoding_explains_is_refused_until_that_is_declared(line, tmp_path):
    path = tmp_path / "model.py"
    data = f"{LEGACY}{line}\n".encode("cp932")
    path.write_bytes(data)
    result = run("fix", path)
    assert (result.exit_code, path.read_bytes()) == (2, data)
    assert "model.py:8: " in result.stderr and "add a coding line" in result.stderr
    path.write_bytes(b"# coding: cp932\n" + data)
    assert run("fix", path).exit_code == 0
    assert b".item()" in path.read_bytes()


def test_reports_show_a_stray_byte_as_one_replacement_character(tmp_path):
    path = tmp_path / "model.py"
    path.write_bytes(LEGACY.replace("x", "é").encode("latin-1"))
    finding = json.loads(run("check", "--format", "json", path).stdout)["findings"][-1]
    assert finding["code"] == "    return \ufffd.sum().data[0]"
    assert finding["code"][finding["column"] - 1 : finding["end_column"] - 1] == "\ufffd.sum().data[0]"
    assert "\ufffd.sum().item()" in finding["help"]
    for arguments in (["--format", "text"], ["--format", "github"], ["--show-facts"]):
        assert {character for character in run("check", *arguments, path).stdout if ord(character) > 127} == {"\ufffd"}
    assert b"+    return \xe9.sum().item()\n" in run("diff", path).stdout_bytes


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
