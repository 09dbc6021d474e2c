"""`async=` is a syntax error since Python 3.7; torch calls it `non_blocking=`.

It is renamed before the file is parsed, in calls and in the wrappers that pass it on.
"""

from torch_migrate.transforms.ruleset.rule import Example, Rule

# It has no checks: `sources/syntax` makes this edit, because the file does not parse until it is made.
rule = Rule(
    "async-keyword",
    __doc__,
    example=Example("x.cuda(async=True)", "x.cuda(non_blocking=True)", setup="if use_gpu:\n    ..."),
    errors=(r"async\s*=\s*\w+[\s\S]*SyntaxError", r"unexpected keyword argument 'async'"),
)
