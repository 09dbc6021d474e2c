"""Edits that no rule makes yet, put everywhere that Python's syntax allows. Taking them out must give the old tree."""

import ast
import random
from contextlib import contextmanager

import pytest

from torch_migrate.transforms import lexing
from torch_migrate.transforms.apply import excerpts
from torch_migrate.transforms.apply.text import Text
from torch_migrate.transforms.apply.transformer import EditTransformer
from torch_migrate.transforms.facts.tree import Tree
from torch_migrate.transforms.ruleset.edits import Code, Delete, Enclose, Insert, Replace, append

CODE = """\
@decorator(1, key=2)  # one
async def f(a: int, /, b=1, *c: str, d, e: float = 2.5, **g) -> None:
    async with lock as held, other:
        await g(*c, key=1, *a, **e)
    async for i in b: yield i
    # two
    x: list = [i for i in a if i if not b for j in i if j]
    return {k: v for k, v in c}, {1, *a}, {1: 2, **g}, (i for i in c)


class C(Base, metaclass=Meta):
    def g(self):
        yield from (sum(i for i in a), lambda p, q=-1, *r: p ** -q)
        del a[1:2, ::3, 4], b.c[d,], e[(1, 2)]
        raise E(f"{a!r:>{b}} and" ' so ' f'{c.d}') from cause


if a < b <= c or d and (e or f) or not g:
    a = b = (  # three
        c +
        d)
elif (n := 1) is not None: a; b
else:
    a += b if c else \\
        d
while a: break
else: pass
try:
    assert a, b
except (E, F) as error:
    pass
else:
    a()
finally:
    b()
match a, b:
    case [1, 2] if c: d
    case _:
        for i in 1, 2:
            print(i)
"""
MARK = "marked"


class Unmark(ast.NodeTransformer):
    def __init__(self):
        self.found = 0

    def visit(self, node):
        match self.generic_visit(node):
            case ast.Attribute(inner, "marked") | ast.With([ast.withitem(ast.Name("marked"))], inner):
                self.found += 1
                return inner
            case ast.Expr(ast.Name("marked")):
                self.found += 1
                return None
        return node


def applied(code, tree, edits):
    transformer = EditTransformer(tree, Text(code), None, edits)
    new = {excerpt.span: transformer.render(excerpt) for excerpt in transformer.excerpts}
    transformer.check_complete()
    return excerpts.spliced(code, new)


def can_be_wrapped(node, tree):
    if not isinstance(node, ast.expr) or isinstance(node, ast.Slice | ast.Starred):
        return False
    parent = tree.parents[node]
    is_part_of_syntax = isinstance(parent, ast.JoinedStr | ast.pattern) or node is getattr(parent, "format_spec", None)
    is_index_tuple = isinstance(node, ast.Tuple) and node is getattr(parent, "slice", None)
    return not is_part_of_syntax and not is_index_tuple and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


TREE = Tree(ast.parse(CODE))
STATEMENTS = [node for node in TREE.nodes if isinstance(node, ast.stmt) and not Text(CODE).is_elif(node)]
EDITS = {
    "wrap": [append(node, f".{MARK}") for node in TREE.nodes if can_be_wrapped(node, TREE)],
    "insert before": [Insert(node, Code(MARK)) for node in STATEMENTS],
    "insert after": [Insert(node, Code(MARK), after=True) for node in STATEMENTS],
    "enclose": [Enclose(node, node, Code(f"with {MARK}:")) for node in STATEMENTS],
    "enclose the rest": [Enclose(node, TREE.block(node)[-1], Code(f"with {MARK}:")) for node in STATEMENTS],
}


def check(edits):
    new, unmark = applied(CODE, TREE, edits), Unmark()
    assert ast.dump(unmark.visit(ast.parse(new))) == ast.dump(TREE.tree), new
    assert unmark.found == len(edits)
    assert lexing.comments(new) == lexing.comments(CODE)


@pytest.mark.parametrize("kind", EDITS)
def test_each_edit_alone(kind):
    for edit in EDITS[kind]:
        check([edit])


def test_all_at_once():
    check([edit for kind in ("wrap", "insert before", "insert after", "enclose") for edit in EDITS[kind]])


@pytest.mark.parametrize("separator", ["\n", "; "])
@pytest.mark.parametrize("seed", range(20))
def test_runs_that_overlap_each_keep_their_header(seed, separator):
    chance = random.Random(seed)
    code = separator.join(f"seen.append(sorted(active) + [{at}])" for at in range(6)) + "\n"
    tree = Tree(ast.parse(code))
    runs = [sorted(chance.choices(range(6), k=2)) for _ in range(4)]
    edits = [Enclose(tree.tree.body[a], tree.tree.body[b], Code(f"with on({n}):")) for n, (a, b) in enumerate(runs)]
    active, seen = set(), []

    @contextmanager
    def on(number):
        active.add(number)
        yield
        active.remove(number)

    exec(applied(code, tree, edits), {"on": on, "active": active, "seen": seen})
    assert seen == [[*(n for n, (a, b) in enumerate(runs) if a <= at <= b), at] for at in range(6)]


def test_a_header_is_never_lost_in_silence():
    code = "if a:\n    b()\nelse:\n    b()\n"
    tree = Tree(ast.parse(code))
    choice = tree.tree.body[0]
    edits = [Replace(choice, "$0", choice.body[0]), Enclose(choice.orelse[0], choice.orelse[0], Code("with c:"))]
    with pytest.raises(LookupError):
        applied(code, tree, edits)


def test_libcst_is_given_only_what_changes():
    code = "x = 1\n\ndef f():\n    a = 1\n    for i in b:\n        c = 2\n        d = 3\n    return 4\n"
    tree = Tree(ast.parse(code))
    loop = tree.tree.body[1].body[1]
    (excerpt,) = EditTransformer(tree, Text(code), None, [append(loop.iter, ".items()")]).excerpts
    assert "for i in b:" in excerpt.source
    assert not any(digit in excerpt.source for digit in ("= 1", "= 2", "= 3", "return", "def"))


def test_an_edit_inside_code_that_is_left_out_is_not_made():
    code = "y = f(a, b)\nz = g(c)\n"
    tree = Tree(ast.parse(code))
    call, deleted = tree.tree.body[0].value, tree.tree.body[1]
    kept, lost = (append(argument, ".data") for argument in call.args)
    edits = [Replace(call, "$0", call.args[0]), kept, lost, Delete(deleted), append(deleted.value, ".data")]
    transformer = EditTransformer(tree, Text(code), None, edits)
    assert [transformer.render(excerpt) for excerpt in transformer.excerpts] == ["y = a.data\n"]
    assert transformer.made == {edits[0], kept, edits[3]}
