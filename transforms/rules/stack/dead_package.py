"""A package that no longer installs or imports, such as bcolz or the old torchtext, stops every import of the file.

Usually few functions need it. The import is put under `try`, and when it fails the name gets a stand-in. That can be
passed on by a star import and be named as a base class. Calling it, or anything in it, raises an ImportError that
says what to install. Where the program is seen to call the package, there is work left and the rule says so.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.facts.syntax import local_name
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Code, Helper, Replace
from torch_migrate.transforms.ruleset.rule import Report, Rule, manual, note, safe

rule = Rule(
    "dead-package",
    __doc__,
    example=(
        "import bcolz",
        "try:\n    import bcolz\nexcept (ImportError, OSError):\n"
        '    bcolz = _unavailable("bcolz", "install bcolz-zipline, which provides it")',
    ),
    errors=(
        r"No module named '(bcolz|torchtext|sklearn_pandas|pandas_summary|torchqrnn|MulticoreTSNE)'",
        r"libtorchtext\.so",
        r"cannot import name 'tosequence' from 'sklearn\.utils'",
        r"module 'torchtext\.data' has no attribute '(Field|Dataset|\w*Iterator)'",
    ),
)

DEAD = {
    "bcolz": "install bcolz-zipline, which provides it",
    "torchtext": "install torchtext==0.6.0, which has Field and the iterators",
    "sklearn_pandas": "use sklearn.compose.ColumnTransformer",
    "pandas_summary": "use DataFrame.describe",
    "torchqrnn": "use nn.LSTM or nn.GRU",
    "MulticoreTSNE": "use sklearn.manifold.TSNE",
}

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


def _package(dotted: str) -> str:
    top = dotted.partition(".")[0]
    return top if top in DEAD else ""


@rule.on(ast.Import, ast.ImportFrom)
def guard(node: syntax.Import, facts: Facts) -> Iterator[Report]:
    dead = {alias: package for alias in node.names if (package := _package(facts.imports.dotted(alias)))}
    if not dead or facts.parents[node] is not facts.tree:
        return  # In a function or on a condition, it stops only those who need it.
    packages = ", ".join(dict.fromkeys(dead.values()))
    message = f"{packages} no longer installs or imports beside today's libraries"
    if packages == "torchtext" and _may_use_later_torchtext(facts):
        if node is next(s for s in _imports(packages, facts) if facts.parents[s] is facts.tree):
            yield manual(node, message, "0.6.0 has Field and still imports; the last release, 0.18, needs torch 2.3")
        return
    needed = next((package for package in dead.values() if _is_called_on_import(package, facts)), None)
    if needed or node.names[0].name == "*":
        if not needed or node is next(s for s in _imports(needed, facts) if facts.parents[s] is facts.tree):
            yield manual(node, f"{message}, and this program needs it", DEAD[needed or packages])
        return
    source = "\n".join(_guarded(node, group) for group in _groups(node, dead))
    yield safe(node, message, *renames.bind_otherwise(node, list(dead), Code(source, STAND_IN)))


def _may_use_later_torchtext(facts: Facts) -> bool:
    """Such code may run today beside the torch that it was written for, so it is reported and not guarded."""
    return facts.era.release >= (1, 9)


def _imports(package: str, facts: Facts) -> list[ast.AST]:
    aliases = (node for node in facts.nodes if type(node) is ast.alias)
    return [facts.parents[alias] for alias in aliases if _package(facts.imports.dotted(alias)) == package]


def _groups(node: syntax.Import, dead: dict[ast.alias, str]) -> list[dict[ast.alias, str]]:
    return [dead] if isinstance(node, ast.ImportFrom) else [{alias: package} for alias, package in dead.items()]


def _guarded(node: syntax.Import, dead: dict[ast.alias, str]) -> str:
    statement = ast.Import(list(dead)) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, list(dead), 0)
    names, package = " = ".join(map(local_name, dead)), next(iter(dead.values()))
    stand_in = f'${{{STAND_IN.name}}}("{package}", "{DEAD[package]}")'
    return f"try:\n    {ast.unparse(statement)}\nexcept (ImportError, OSError):\n    {names} = {stand_in}"


def _is_called_on_import(package: str, facts: Facts) -> bool:
    calls = facts.effects.calls_on_import()
    return any(_package(facts.callee(call)) == package for call in calls)


@rule.on(ast.Call)
def use(node: ast.Call, facts: Facts) -> Report | None:
    package = _package(facts.callee(node))
    if not package:
        return None
    at_top = [facts.parents[statement] is facts.tree for statement in _imports(package, facts)]
    is_later = package == "torchtext" and _may_use_later_torchtext(facts)
    if any(at_top) and (is_later or _is_called_on_import(package, facts)):
        return None  # Its import is reported.
    is_optional = bool(at_top) and not any(at_top)
    message = f"this raises an ImportError unless {package} can be imported"
    return (manual if not is_optional and facts.effects.is_reached(node) else note)(node, message, DEAD[package])


@rule.on_method("numericalize")
def torchtext_device(node: ast.Call, facts: Facts) -> Iterator[Report]:
    """So that the code runs on the torchtext that is advised."""
    device = syntax.argument(node, 1, "device")
    if device is None or facts.project.defines_method("numericalize"):
        return
    for choice in (device.body, device.orelse) if isinstance(device, ast.IfExp) else (device,):
        if syntax.is_constant(choice, -1):
            yield safe(choice, "torchtext no longer takes -1 for the CPU", Replace(choice, '"cpu"'))
