"""A layer's name could hold a dot; now that raises.

The dot becomes an underscore. The keys of `state_dict()` change with it, so a checkpoint that was saved under the old
names must have its keys renamed in the same way.
"""

import ast
import re
from collections.abc import Iterator

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset.edits import Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed

rule = Rule(
    "module-names",
    __doc__,
    example=Example('self.add_module("norm.1", norm)', 'self.add_module("norm_1", norm)', setup="import torch"),
    errors=(r"(module|parameter|buffer) name can\\?'t contain \"\.\"",),
)

# A pattern whose every dot ends up in the name: `%.2f` and `{x.y}` would break without theirs.
_PLAIN = re.compile(r"(?:[\w. -]|%[ds]|\{\d*\})*")


def _literal(name: ast.expr) -> ast.expr:
    """The pattern from which a name is formatted."""
    if isinstance(name, ast.BinOp):
        return _literal(name.left)
    if isinstance(name, ast.Call) and syntax.method_name(name) == "format":
        return syntax.receiver(name)
    return name


def _undot(name: ast.expr, facts: Facts) -> Report | None:
    literal = _literal(name)
    parts = literal.values if isinstance(literal, ast.JoinedStr) else [literal]
    text = "".join(map(syntax.string, parts))
    if "." not in text and "." not in str(facts[name].const or ""):
        return None
    if isinstance(literal, ast.Constant) and _PLAIN.fullmatch(text):
        edit = Replace(literal, '"{}"'.format(text.replace(".", "_")))
    else:
        edit = append(name, '.replace(".", "_")')
    return assumed(name, "a name can no longer hold a dot", "old checkpoints will have this key renamed too", edit)


@rule.on_method("add_module", "register_buffer", "register_parameter")
def registered(node: ast.Call, facts: Facts) -> Report | None:
    name, owner = syntax.argument(node, 0, "name"), syntax.receiver(node)
    is_layer = facts.is_a(owner, "torch.nn.") or (facts[owner].is_unknown and facts.mentions_torch)
    if name and is_layer:
        return _undot(name, facts)
    return None


@rule.on_call("collections.OrderedDict")
def listed(node: ast.Call, facts: Facts) -> Iterator[Report]:
    """`nn.Sequential(OrderedDict([(name, layer), ...]))`"""
    if not node.args or facts.callee(facts.parents[node]) != "torch.nn.Sequential":
        return
    for pair in syntax.parts(node.args[0]):
        match pair:
            case ast.Tuple([name, layer]) if facts.is_a(layer, "torch.nn."):
                if report := _undot(name, facts):
                    yield report
