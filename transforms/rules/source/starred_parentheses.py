"""`(*items)` is a syntax error since Python 3.9; before that, the parentheses were ignored.

They are removed before the file is parsed.
"""

from torch_migrate.transforms.ruleset.rule import Example, Rule

# It has no checks: `sources/stars` makes this edit, because the file does not parse until it is made.
rule = Rule(
    "starred-parentheses",
    __doc__,
    example=Example("x.view((-1, (*x.shape[1:])))", "x.view((-1, *x.shape[1:]))"),
    errors=(r"SyntaxError: can(not|'t) use starred expression here",),
)
