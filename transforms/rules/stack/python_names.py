"""Names that the standard library dropped, up to Python 3.13.

The abstract classes left `collections` in 3.10, `time.clock` went in 3.8, and `distutils` and `imp` in 3.12.
`time.clock` becomes `time.process_time`, which is what it measured on Linux and macOS. `LooseVersion` becomes torch's
`TorchVersion`, which needs no further package and also compares with plain strings. Code that already tries both
spellings is left alone.
"""

import ast
from typing import NamedTuple

from torch_migrate.transforms.facts import Facts, flow, guards, syntax
from torch_migrate.transforms.ruleset import renames
from torch_migrate.transforms.ruleset.edits import Arguments, Rename, append
from torch_migrate.transforms.ruleset.renames import Moved, Rebuilt, gone, moved
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual, safe

rule = Rule(
    "python-names",
    __doc__,
    example=Example("from collections import Iterable", "from collections.abc import Iterable"),
    errors=(
        r"cannot import name '\w+' from '(collections|fractions)'",
        r"module '(collections|time|fractions|inspect|base64|configparser)' has no attribute",
        r"No module named '(distutils|imp|cgi|pipes|imghdr)'",
        r"has no attribute '(isAlive|getchildren|getiterator|assertEquals)'",
    ),
)

_ABSTRACT = """AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container Coroutine Generator
Hashable ItemsView Iterable Iterator KeysView Mapping MappingView MutableMapping MutableSequence MutableSet Reversible
Sequence Set Sized ValuesView"""
_BATTERIES = """aifc asynchat asyncore audioop binhex cgitb chunk crypt imghdr lib2to3 mailcap nntplib smtpd sndhdr
sunau telnetlib uu xdrlib"""
_VERSIONS = ("distutils.version.LooseVersion", "distutils.version.StrictVersion")
_STRTOBOOL = """
def $name(text):
    if text.lower() not in ("y", "yes", "t", "true", "on", "1", "n", "no", "f", "false", "off", "0"):
        raise ValueError("invalid truth value %r" % text)
    return int(text.lower() in ("y", "yes", "t", "true", "on", "1"))
"""
_LOAD_SOURCE = """
def $name(name, pathname):
    import importlib.machinery, importlib.util, sys
    loader = importlib.machinery.SourceFileLoader(name, pathname)
    module = sys.modules[name] = importlib.util.module_from_spec(importlib.util.spec_from_loader(name, loader))
    loader.exec_module(module)
    return module
"""

TABLE = {
    **moved("collections", "collections.abc", _ABSTRACT),
    **moved("time", clock="process_time"),
    "fractions.gcd": Moved("math.gcd", "the arguments are integers and the second is not negative"),
    **moved("inspect", getargspec="getfullargspec"),
    **moved("base64", encodestring="encodebytes", decodestring="decodebytes"),
    **moved("configparser", SafeConfigParser="ConfigParser"),
    **moved("pipes", "shlex", "quote"),
    **moved("cgi", "html", "escape"),
    **moved("cgi", "urllib.parse", "parse_qs parse_qsl"),
    **moved("imp", "importlib", "reload"),
    **moved("imp", "types", new_module="ModuleType"),
    "imp.load_source": Rebuilt(_LOAD_SOURCE, "the module is loaded once"),
    **gone("imp", "find_module load_module load_dynamic load_compiled", "use `importlib`"),
    **dict.fromkeys(_VERSIONS, Moved("torch.torch_version.TorchVersion")),
    **moved("distutils.spawn", "shutil", find_executable="which"),
    **moved("distutils.core", "setuptools", "setup Extension Command"),
    **moved("distutils.extension", "setuptools", "Extension"),
    "distutils.util.strtobool": Rebuilt(_STRTOBOOL, "it is given a string"),
    **gone("distutils.dir_util", "copy_tree", "use `shutil.copytree(..., dirs_exist_ok=True)`"),
    **gone("distutils.dir_util", "mkpath remove_tree", "use `os.makedirs` or `shutil.rmtree`"),
    **gone("distutils.file_util", "copy_file move_file", "use `shutil`"),
    **gone("platform", "dist linux_distribution", "use `platform.freedesktop_os_release`"),
    **gone("", _BATTERIES, "it left the standard library by Python 3.13: see PEP 594 for what replaces it"),
}
renames.register(rule, TABLE, emptied=("distutils", "imp", "cgi", "pipes"))


class Method(NamedTuple):
    package: str  # Whose method it is.
    new_name: str


_METHODS = {
    "isAlive": Method("threading", "is_alive"),
    "getiterator": Method("xml", "iter"),
    "getchildren": Method("xml", "findall"),
    "assertEquals": Method("unittest", "assertEqual"),
    "assertNotEquals": Method("unittest", "assertNotEqual"),
    "assertAlmostEquals": Method("unittest", "assertAlmostEqual"),
    "assertRaisesRegexp": Method("unittest", "assertRaisesRegex"),
    "assertRegexpMatches": Method("unittest", "assertRegex"),
    "assert_": Method("unittest", "assertTrue"),
}


@rule.on_method(*_METHODS)
def renamed_method(node: ast.Call, facts: Facts) -> Report | None:
    name = syntax.method_name(node)
    package, new_name = _METHODS[name]
    if facts.project.defines_method(name) or facts.name(node.func) or not facts.imports.sees(package):
        return None
    if package == "xml" and facts.imports.sees("lxml"):
        return None  # Its elements still have these.
    evidence = f"the file imports {package}, and the project defines no such method"
    rename = Rename(syntax.method_of(node), new_name)
    if name == "getchildren":
        return assumed(node, "`getchildren` is gone", evidence, rename, Arguments(node, add=['"*"']))
    return assumed(node, f"`{name}` is now `{new_name}`", evidence, rename)


@rule.on_call("cgi.escape")
def escape_quotes(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.argument_count(node) != 1 or syntax.has_stars(node):
        return None
    return safe(node, "`cgi.escape` left quotes alone", Arguments(node, add=["quote=False"]))


@rule.on_call("inspect.getargspec")
def four_fields(node: ast.Call, facts: Facts) -> Report | None:
    if guards.has_fallback(node, "inspect.getargspec", facts):
        return None
    parent = facts.parents[node]
    if isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple):
        return safe(node, "`getfullargspec` gives more than these four fields", append(node, "[:4]"))
    users = flow.consumers(node, facts)
    edits = [Rename(user, "varkw") for user in users if isinstance(user, ast.Attribute) and user.attr == "keywords"]
    if edits:
        return safe(node, "`getfullargspec` calls `keywords` `varkw`", *edits)
    return None


@rule.on_call(*_VERSIONS)
def version_fields(node: ast.Call, facts: Facts) -> Report | None:
    for user in flow.consumers(node, facts):
        if syntax.attribute_name(user) in ("version", "vstring", "prerelease"):
            return manual(user, "only distutils' versions have this field", "take it from the version's text")
    return None
