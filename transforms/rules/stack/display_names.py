"""What Pillow, matplotlib, seaborn, tqdm and IPython removed or renamed.

Pillow's `ANTIALIAS` is the same filter as `LANCZOS`. `Axes3D(fig)` still runs, but no longer adds itself to the
figure, which stays blank.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset import renames, signatures
from torch_migrate.transforms.ruleset.calls import Given
from torch_migrate.transforms.ruleset.edits import Arguments, Rename, Replace
from torch_migrate.transforms.ruleset.renames import gone, modules, moved
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, manual, safe
from torch_migrate.transforms.ruleset.signatures import ANY, Signature

rule = Rule(
    "display-names",
    __doc__,
    example=Example(
        "image.resize(size, Image.ANTIALIAS)", "image.resize(size, Image.LANCZOS)", setup="from PIL import Image"
    ),
    errors=(
        r"module '(PIL|matplotlib|IPython)[\w.]*' has no attribute",
        r"cannot import name '\w+' from '(PIL|matplotlib|IPython)[\w.]*'",
        r"unexpected keyword argument '(normed|axisbg|base[xy]|nonpos[xy]|stat_func|projection)'",
    ),
)

TABLE = {
    **moved("PIL.Image", ANTIALIAS="LANCZOS", LINEAR="BILINEAR", CUBIC="BICUBIC"),
    **moved("PIL", PILLOW_VERSION="__version__"),
    **moved("matplotlib.cm", "matplotlib.pyplot", "get_cmap"),
    **moved("matplotlib.pyplot.cm", "matplotlib.pyplot", "get_cmap"),
    **moved("matplotlib.cm", spectral="nipy_spectral"),
    **moved("matplotlib.pyplot.cm", spectral="nipy_spectral"),
    **gone("matplotlib.pyplot", "hold ishold", "plots are always held: remove it, or call `cla()` first"),
    **gone("matplotlib.mlab", "normpdf bivariate_normal griddata", "use scipy.stats or scipy.interpolate"),
    **gone("seaborn", "tsplot factorplot", "use `lineplot` or `catplot`"),
    **moved("tqdm", "tqdm.notebook", tqdm_notebook="tqdm", tnrange="trange"),
    **modules("tqdm", _tqdm_notebook="tqdm.notebook"),
    **moved("IPython.core.display", "IPython.display", "display clear_output"),
    **gone("IPython.core.debugger", "Tracer", "use `set_trace`"),
}
renames.register(rule, TABLE)

_SCALE = Signature(
    renamed={
        **dict.fromkeys(("basex", "basey"), "base"),
        **dict.fromkeys(("subsx", "subsy"), "subs"),
        **dict.fromkeys(("nonposx", "nonposy"), "nonpositive"),
    }
)
_AXES = Signature(renamed={"axisbg": "facecolor"})
_PLOTS = {
    "hist": Signature(renamed={"normed": "density"}),
    "annotate": Signature(renamed={"s": "text"}),
    "bar": Signature(renamed={"left": "x"}),
    "grid": Signature(renamed={"b": "visible"}),
    "savefig": Signature(dropped={"frameon": ANY}),
    **dict.fromkeys(("xscale", "yscale", "set_xscale", "set_yscale", "semilogx", "semilogy"), _SCALE),
    **dict.fromkeys(("subplot", "axes", "add_subplot"), _AXES),
}
signatures.register(
    rule,
    {
        **{f"matplotlib.pyplot.{name}": signature for name, signature in _PLOTS.items()},
        "matplotlib.use": Signature(dropped={"warn": ANY}),
    },
)
_FORMATS_WITHOUT_PAPER = ("png", "jpg", "jpeg", "pdf", "svg", "tif", "tiff")
_EVIDENCE = "the file uses matplotlib, and the project has no such method"
# The old order of the arguments of seaborn's plots, which are all keywords now.
_SEABORN = {
    **dict.fromkeys(("seaborn.jointplot", "seaborn.regplot", "seaborn.lmplot"), "* x y data"),
    **dict.fromkeys(("seaborn.barplot", "seaborn.boxplot", "seaborn.violinplot"), "* x y hue data"),
}


def _is_matplotlibs(node: ast.Call, facts: Facts) -> bool:
    if not facts[syntax.receiver(node)].is_unknown or facts.project.defines_method(syntax.method_name(node)):
        return False
    return facts.imports.sees("matplotlib")


@rule.on_method(*_PLOTS)
def axes_method(node: ast.Call, facts: Facts) -> Report | None:
    if not node.keywords or not _is_matplotlibs(node, facts):
        return None
    return signatures.repair_method(node, _PLOTS[syntax.method_name(node)], facts, _EVIDENCE)


@rule.on_method("savefig")
def paper_type(node: ast.Call, facts: Facts) -> Report | None:
    """PostScript still takes it. The other formats ignored it, and now refuse it."""
    paper = syntax.argument(node, None, "papertype")
    target = syntax.argument(node, None, "format") or syntax.argument(node, 0, "fname")
    if paper is None or target is None or not syntax.is_repeatable(paper):
        return None
    if facts.callee(node) != "matplotlib.pyplot.savefig" and not _is_matplotlibs(node, facts):
        return None
    if (facts[target].text or "").rpartition(".")[2] not in _FORMATS_WITHOUT_PAPER:
        return None
    return safe(paper, "only PostScript takes a `papertype` now", Arguments(node, drop=[paper]))


@rule.on_method("set_axis_bgcolor", "gca")
def renamed_method(node: ast.Call, facts: Facts) -> Report | None:
    name = syntax.method_name(node)
    if (name == "gca" and not node.keywords) or not _is_matplotlibs(node, facts):
        return None
    new = "add_subplot" if name == "gca" else "set_facecolor"
    return assumed(node, f"this `{name}` is now `{new}`", _EVIDENCE, Rename(syntax.method_of(node), new))


@rule.on_call("mpl_toolkits.mplot3d.Axes3D", "mpl_toolkits.mplot3d.axes3d.Axes3D")
def detached_axes(node: ast.Call, facts: Facts) -> Report | None:
    is_added = any(syntax.method_name(other) == "add_axes" for other in ast.walk(facts.scope(node)))
    if is_added or not node.args or not syntax.is_repeatable(node.args[0]):
        return None
    edit = Replace(node, "$1.add_axes($0)", node, node.args[0])
    return safe(node, "`Axes3D` no longer adds itself to the figure", edit)


@rule.on_call(*_SEABORN)
def seaborn_axes(node: ast.Call, facts: Facts) -> Report | None:
    name = facts.callee(node)
    order = _SEABORN[name] if len(node.args) > 1 else ""  # A single argument may be the data, which still comes first.
    signature = Signature(order=order, dropped={"stat_func": None})
    return signatures.repair(Given(name, node, node.args), signature, facts)


@rule.on_method("textsize", "multiline_textsize")
def text_size(node: ast.Call, facts: Facts) -> Report | None:
    if not facts.imports.sees("PIL.ImageDraw") or facts.project.defines_method(syntax.method_name(node)):
        return None
    return manual(node, "Pillow has no `textsize`", "use the last two numbers of `textbbox((0, 0), text, font)`")
