"""This code imports fastai 0.7 from outside the tree, and that copy needs migrating too.

`V`, `VV`, `T`, `to_np`, `Variable`, `F` and `nn` are understood without it, so your own code is migrated all the same.
Today's fastai is a different library with the same name. Put fastai 0.7 beside your code and migrate the two together:

    pip install --no-deps --target . fastai==0.7.0
    torch-migrate fix .

The guide "From fastai 0.7" has the rest.
"""

import ast

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, note

_MODULES = """conv_learner column_data structured dataset dataloader lm_rnn rnn_reg rnn_train sgdr nlp plots model
transforms layer_optimizer io""".split()
_SHARED_NAMES = ("text", "learner", "imports", "core", "metrics", "torch_imports")  # Later releases have these too.

rule = Rule(
    "fastai-outside",
    __doc__,
    example=Example("from fastai.conv_learner import *"),
    errors=(rf"No module named 'fastai\.({'|'.join(_MODULES)})'",),
)


@rule.on(ast.Module)
def check(node: ast.Module, facts: Facts) -> Report | None:
    for alias in facts.aliases:
        package, _, path = facts.imports.dotted(alias).partition(".")
        if package == "fastai" and _is_old(path.partition(".")[0], facts):
            help = "run `pip install --no-deps --target . fastai==0.7.0`, then `torch-migrate fix .` again"
            return note(facts.parents[alias], "fastai 0.7 is not in this tree, and needs migrating too", help)
    return None


def _is_old(module: str, facts: Facts) -> bool:
    return module in _MODULES or (facts.era.legacy and module in _SHARED_NAMES)
