import pytest

from torch_migrate.sources.syntax import repair, restore_async
from torch_migrate.transforms.model import Kind, SourceError


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x.cuda(async=True)\n", "x.cuda(non_blocking=True)\n"),
        ("x.cuda(0,\n  async = flag)  # async=1\n", "x.cuda(0,\n  non_blocking = flag)  # async=1\n"),
        ("def f(x, async=0): g(async=async)\n", "def f(x, non_blocking=0): g(non_blocking=non_blocking)\n"),
        ("async def f():\n    g('async=1', async=2)\n", "async def f():\n    g('async=1', non_blocking=2)\n"),
    ],
)
def test_async_is_renamed_and_can_be_restored(old, new):
    repaired = repair(old)
    assert (repaired.text, repaired.python2) == (new, False)
    for finding in repaired.findings:
        assert new.split("\n")[finding.line - 1][finding.column : finding.end_column] == "non_blocking"
    assert restore_async(old, new) == old


def test_an_option_named_async_is_left_to_a_person():
    findings = repair("parser.add_argument('--async')\nx.cuda(async=args.async)\n").findings
    assert [finding.line for finding in findings if finding.kind is Kind.MANUAL] == [1]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("print 'a', 1 / 2\n", "print('a', 1 / 2)\n"),
        ("print 'a',\nprint('b', c)\nprint\n", "print('a', end=' ')\nprint('b', c)\nprint()\n"),
        ("print >>f, x\n", "print(x, file=f)\n"),
        ("try: f()\nexcept E, e: raise E, 'x'\n", "try: f()\nexcept E as e: raise E('x')\n"),
        ("for i in xrange(3): print(i, end='')\n", "for i in range(3): print(i, end='')\n"),
        ("r = xrange\nys = map(f, xs)\n", "r = range\nys = list(map(f, xs))\n"),
        ("import cPickle as pickle\n", "import pickle\n"),
        ("import cPickle\ncPickle.load(f)\n", "import pickle\npickle.load(f)\n"),
        (
            "from itertools import izip, count\nz = izip(count(), a)\n",
            "from itertools import count\nz = zip(count(), a)\n",
        ),
        ("x = 0777 + 3L + long(y.long())\n", "x = 0o777 + 3 + int(y.long())\n"),
        ("print ur'\\d', 'C:\\users', u'\\u00e9'\n", "print(r'\\d', 'C:\\\\users', u'\\u00e9')\n"),
        ("def f(input, long): print input(long)\n", "def f(input, long): print(input(long))\n"),
        ("if a:\n\tb = 1\n        c = '''\n\tx'''\n", "if a:\n        b = 1\n        c = '''\n\tx'''\n"),
        ("print x.cuda(async=True)\n", "print(x.cuda(non_blocking=True))\n"),
    ],
)
def test_python2_is_converted_once(old, new):
    repaired = repair(old)
    assert (repaired.text, repaired.python2) == (new, True)
    assert "python2" in {finding.rule for finding in repaired.findings}
    assert not repair(new).findings


@pytest.mark.parametrize(
    "text",
    [
        "print('a', b)\nys = map(f, d.keys())\n",
        "from six.moves import xrange\nxrange(3)\n",
        "from past.builtins import *\nxrange(3)\n",
        "try:\n    import cPickle\nexcept ImportError:\n    import pickle\n",
        "import sys\nif sys.version_info[0] == 2:\n    text = unicode\n",
        "# xrange\nname = 'unicode'\nfor k, v in frame.iteritems(): k.unicode\n",
        "print(f'{x}')\nunicode(x)\n",
        "if a:\n\tb = 1\n\tif b:\n\t    c = 2\n",
    ],
)
def test_a_hint_of_python2_is_not_a_proof(text):
    repaired = repair(text)
    assert (repaired.text, repaired.python2, repaired.findings) == (text, False, ())


def test_what_cannot_be_converted_is_reported():
    findings = repair("print 1\nx = cmp(a, b)\n").findings
    assert [(finding.kind, finding.line) for finding in findings] == [(Kind.SAFE, 1), (Kind.MANUAL, 2)]


@pytest.mark.parametrize(
    ("text", "line"), [("x = 1\ny = = 2\n", 2), ("print 1\n\nx = = 1\n", 3), ("s = f'{x}'\nprint s\n", 2)]
)
def test_an_error_names_the_line_at_fault(text, line):
    with pytest.raises(SourceError, match="cannot parse") as caught:
        repair(text)
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = (1, (*f(a, b)), [(*c)])\n", "x = (1, *f(a, b), [*c])\n"),
        (
            "f((*a), g(*b), (*c, 1), (*d,), '(, (*e)', async=1)\n",
            "f(*a, g(*b), (*c, 1), (*d,), '(, (*e)', non_blocking=1)\n",
        ),
    ],
)
def test_parentheses_around_a_starred_expression_go(old, new):
    repaired = repair(old)
    assert (repaired.text, repaired.python2) == (new, False)
    assert "starred-parentheses" in {finding.rule for finding in repaired.findings}
