"""Where a value of which too little is known comes from."""

from __future__ import annotations

import ast

from torch_migrate.transforms.facts import Facts
from torch_migrate.transforms.model import Origin


def of(node: ast.Name, facts: Facts) -> Origin:
    return Origin(f"the value of `{node.id}`", facts.path, facts.mentions[node.id][0].lineno)
