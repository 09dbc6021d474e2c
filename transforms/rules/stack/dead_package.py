"""A package that no longer installs or imports, such as bcolz or the old torchtext, stops every import of the file.

Usually few functions need it. The import is put under `try`, and when it fails the name gets a stand-in. That can be
passed on by a star import and be named as a base class. Calling it, or anything in it, raises an ImportError that
says what to install. Where the program is seen to call the package, there is work left and the rule says so. In a
script or a notebook that never uses it, the import just goes.

Three need no stand-in. `fastText` is now `fasttext`. sklearn-pandas' `DataFrameMapper` is defined in the place of its
import, for a list of columns and their transformers. A `DataFrameSummary` that is only shown becomes `describe`.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.rules.stack import _mapper, _torchtext
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Code, DropImport, Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual, note, safe

rule = Rule(
    "dead-package",
    __doc__,
    example=Example(
        "import bcolz",
        "try:\n    import bcolz\nexcept (ImportError, OSError):\n"
        '    bcolz = _unavailable("bcolz", "install bcolz-zipline, which provides it")',
        setup="import os\n...\n\n\ndef load(path):\n    return bcolz.open(path)",
    ),
    errors=(
        r"No module named '(bcolz|fastText|torchtext|sklearn_pandas|pandas_summary|torchqrnn|MulticoreTSNE)'",
        r"libtorchtext\.so",
        r"cannot import name 'tosequence' from 'sklearn\.utils'",
        r"module 'torchtext\.data' has no attribute '(Field|Dataset|\w*Iterator)'",
    ),
    errors_by_hand=(r"Field\.__init__\(\) got an unexpected keyword argument 'tensor_type'",),
)

DEAD = {
    "bcolz": "install bcolz-zipline, which provides it",
    "torchtext": f"install torchtext=={_torchtext.LAST_WITH_FIELD}, which has Field and the iterators",
    "sklearn_pandas": "use sklearn.compose.ColumnTransformer",
    "pandas_summary": "use DataFrame.describe",
    "torchqrnn": "use nn.LSTM or nn.GRU",
    "MulticoreTSNE": "use sklearn.manifold.TSNE",
}
# Code for this release of torch, or a later one, may be meant for one of the last releases of torchtext.
LATER_TORCHTEXT_SINCE = (1, 9)

STAND_IN = Helper(
    "_unavailable",
    '''
def $name(name, advice):
    """Stands in for what could not be imported. It can be named and subclassed; calling it raises."""
    class Unavailable(type):
        def __getattr__(cls, attribute):
            if attribute.startswith("_"):
                raise AttributeError(attribute)
            return Unavailable(attribute, (), {})

        def __call__(cls, *args, **kwargs):
            raise ImportError("this needs {}, which could not be imported: {}".format(name, advice))

    return Unavailable(name, (), {})
''',
)
TABLE = {**renames.modules("", fastText="fasttext"), **dict.fromkeys(_mapper.NAMES, _mapper.DEFINITION)}
renames.register(rule, TABLE)


def _package(dotted: str) -> str:
    top = dotted.partition(".")[0]
    if top in DEAD and dotted not in TABLE:
        return top
    return ""


@rule.on(ast.Import, ast.ImportFrom)
def guard(node: syntax.Import, facts: Facts) -> Report | None:
    dead = {alias: package for alias in node.names if (package := _package(facts.imports.dotted(alias)))}
    if not dead or facts.parents[node] is not facts.tree:
        return None  # In a function or on a condition, it stops only those who need it.
    packages = ", ".join(dict.fromkeys(dead.values()))
    message = f"{packages} no longer installs or imports beside today's libraries"
    if all(_only_shows_summaries(alias, facts) or _is_idle(alias, facts) for alias in dead):
        return safe(node, message, *map(DropImport, dead))
    if _may_be_later_torchtext(packages, facts):
        help = f"torchtext=={_torchtext.LAST_WITH_FIELD} has Field and still imports; the last, 0.18, needs torch 2.3"
        return _once("torchtext", manual(node, message, help), facts)
    for package in dead.values():
        if _is_called_on_import(package, facts):
            return _once(package, manual(node, f"{message}, and this program needs it", _advice(package, facts)), facts)
    if node.names[0].name == "*":  # There is no name to give a stand-in.
        return manual(node, f"{message}, and this program needs it", _advice(packages, facts))
    return safe(node, message, *renames.bind_otherwise(node, list(dead), Code(_guarded(node, dead, facts), STAND_IN)))


def _advice(package: str, facts: Facts) -> str:
    if package == "torchtext" and _torchtext.stays_on_0_2(facts):
        return f"install torchtext=={_torchtext.LAST_WITH_TENSOR_TYPE}, the last whose Field takes tensor_type"
    return DEAD[package]


def _may_be_later_torchtext(package: str, facts: Facts) -> bool:
    """Such code may run today beside the torch that it was written for, so it is reported and not guarded."""
    if package != "torchtext" or facts.era.release < LATER_TORCHTEXT_SINCE:
        return False
    return not _torchtext.stays_on_0_2(facts)


def _once(package: str, report: Report, facts: Facts) -> Report | None:
    """Only the first of a package's imports at the top level is reported."""
    first = next(statement for statement in _imports(package, facts) if facts.parents[statement] is facts.tree)
    if report.node is first:
        return report
    return None


def _imports(package: str, facts: Facts) -> list[ast.AST]:
    return [facts.parents[alias] for alias in facts.aliases if _package(facts.imports.dotted(alias)) == package]


def _guarded(node: syntax.Import, dead: dict[ast.alias, str], facts: Facts) -> str:
    """One `try` for a `from` import, and one for each module of a plain import."""
    if isinstance(node, ast.ImportFrom):
        return _attempt(ast.ImportFrom(node.module, list(dead), level=0), next(iter(dead.values())), facts)
    return "\n".join(_attempt(ast.Import([alias]), package, facts) for alias, package in dead.items())


def _attempt(statement: syntax.Import, package: str, facts: Facts) -> str:
    names = " = ".join(map(syntax.local_name, statement.names))
    stand_in = f'${{{STAND_IN.name}}}("{package}", "{_advice(package, facts)}")'
    return f"try:\n    {ast.unparse(statement)}\nexcept (ImportError, OSError):\n    {names} = {stand_in}"


def _is_called_on_import(package: str, facts: Facts) -> bool:
    calls = facts.effects.calls_on_import()
    return any(_package(facts.callee(call)) == package and not _is_shown_summary(call, facts) for call in calls)


@rule.on(ast.Call)
def use(node: ast.Call, facts: Facts) -> Report | None:
    package = _package(facts.callee(node))
    if not package:
        return None
    if _is_shown_summary(node, facts):
        edit = Replace(facts.parents[facts.parents[node]], '$0.describe(include="all")', node.args[0])
        return assumed(node, "pandas-summary is gone", "the table is only shown, and may have other rows", edit)
    imports = _imports(package, facts)
    is_imported_at_top = any(facts.parents[statement] is facts.tree for statement in imports)
    if is_imported_at_top and (_may_be_later_torchtext(package, facts) or _is_called_on_import(package, facts)):
        return None  # Its import is reported.
    message = f"this raises an ImportError unless {package} can be imported"
    is_optional = bool(imports) and not is_imported_at_top
    if is_optional or not facts.effects.is_reached(node):
        return note(node, message, _advice(package, facts))
    return manual(node, message, _advice(package, facts))


def _is_idle(alias: ast.alias, facts: Facts) -> bool:
    """Its file does not use it, and is one that no other could take it from."""
    is_used = alias.name == "*" or syntax.local_name(alias) in facts.mentions
    return not is_used and facts.project.is_only_run()


def _only_shows_summaries(alias: ast.alias, facts: Facts) -> bool:
    calls = [flow.call_of(mention, facts) for mention in facts.mentions.get(syntax.local_name(alias), ())]
    return bool(calls) and all(call and _is_shown_summary(call, facts) for call in calls)


def _is_shown_summary(node: ast.Call, facts: Facts) -> bool:
    """`DataFrameSummary(frame).summary()`, printed or left for a notebook to show."""
    if facts.callee(node) != "pandas_summary.DataFrameSummary" or len(node.args) != 1:
        return False
    table = flow.called_method(node, facts)
    if table is None or syntax.method_name(table) != "summary":
        return False
    user = facts.parents[table]
    if isinstance(user, ast.Call):
        return syntax.last_name(user.func) in ("print", "display")
    return isinstance(user, ast.Expr)


@rule.on_call(*_mapper.NAMES)
def mapper_options(node: ast.Call, facts: Facts) -> Report | None:
    if len(node.args) <= 1 and {keyword.arg for keyword in node.keywords} <= {"features", "df_out"}:
        return None
    message = "the class that stands in for `DataFrameMapper` takes only `features` and `df_out`"
    return manual(node, message, DEAD["sklearn_pandas"])
