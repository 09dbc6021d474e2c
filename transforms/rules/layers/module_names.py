"""A layer's name could hold a dot; now that raises.

The dot becomes an underscore. The keys of `state_dict()` change with it, so a checkpoint that was saved under the old
names must have its keys renamed in the same way.
"""

import ast
import re
from collections.abc import Iterator

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Replace, append
from torch_migrate.transforms.ruleset.rule import Report, Rule, assumed

rule = Rule(
    "module-names",
    __doc__,
    example=('self.add_module("norm.1", norm)', 'self.add_module("norm_1", norm)'),
    errors=(r"(module|parameter|buffer) name can\\?'t contain \"\.\"",),
)

_PLAIN = re.compile(r"(?:[\w. -]|%[ds]|\{\d*\})*")


def _literal(name: ast.expr) -> ast.expr:
    """The pattern from which a name is formatted."""
    if isinstance(name, ast.BinOp):
        return _literal(name.left)
    return syntax.receiver(name) if isinstance(name, ast.Call) and syntax.method_name(name) == "format" else name


def _undot(name: ast.expr, facts: Facts) -> Report | None:
    literal = _literal(name)
    parts = literal.values if isinstance(literal, ast.JoinedStr) else [literal]
    text = "".join(part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str))
    if "." not in text and "." not in str(facts[name].const or ""):
        return None
    edit = append(name, '.replace(".", "_")')
    if isinstance(literal, ast.Constant) and _PLAIN.fullmatch(text):
        edit = Replace(literal, '"{}"'.format(text.replace(".", "_")))
    return assumed(name, "a name can no longer hold a dot", "old checkpoints will have this key renamed too", edit)


@rule.on_method("add_module", "register_buffer", "register_parameter")
def registered(node: ast.Call, facts: Facts) -> Report | None:
    name, owner = syntax.argument(node, 0, "name"), syntax.receiver(node)
    is_layer = facts.is_a(owner, "torch.nn.") or (facts[owner].is_unknown and facts.mentions_torch)
    return _undot(name, facts) if name and is_layer else None


@rule.on_call("collections.OrderedDict")
def listed(node: ast.Call, facts: Facts) -> Iterator[Report]:
    for pair in getattr(node.args[0], "elts", ()) if node.args else ():
        is_named_layer = isinstance(pair, ast.Tuple) and len(pair.elts) == 2 and facts.is_a(pair.elts[1], "torch.nn.")
        if is_named_layer and facts.callee(facts.parents[node]) == "torch.nn.Sequential":
            yield from filter(None, [_undot(pair.elts[0], facts)])
