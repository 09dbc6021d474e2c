"""`PackedSequence` had two fields, and its sizes were Python lists.

It has four fields now, so unpacking it into two raises. `batch_sizes`, and the lengths from `pad_packed_sequence`, are
tensors: they get `.tolist()` where 0.3 code reads them. The lengths given to `pack_padded_sequence` must be on the CPU.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.classes import PACKED
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Code, Insert, Replace, append
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, note, safe

rule = Rule(
    "packed-sequence",
    __doc__,
    example=Example(
        "flat, batch_sizes = packed",
        "flat, batch_sizes = packed[:2]\nbatch_sizes = batch_sizes.tolist()",
        setup="""
        from torch.nn.utils.rnn import pack_padded_sequence
        packed = pack_padded_sequence(x, [3, 2])
        ...
        print(batch_sizes)
        """,
    ),
    errors=(
        r"= *\w*pack.*\n(.*\n)?.*too many values to unpack \(expected 2",
        r"'lengths' argument should be a 1D CPU int64 tensor",
        r"rnn\.py[\s\S]*'list' object has no attribute 'device'",
    ),
)

PAD = "torch.nn.utils.rnn.pad_packed_sequence"
CPU_LENGTHS_SINCE = (1, 7)
MESSAGE = "these sizes were a list, and are now a tensor"


def _is_repacked(node: ast.AST, facts: Facts) -> bool:
    user = facts.parents[node]
    if isinstance(user, ast.keyword):
        user = facts.parents[user]
    return facts.callee(user) == PACKED


def _is_padded(node: ast.expr, facts: Facts) -> bool:
    origins = flow.origins(node, facts)
    return bool(origins) and all(facts.callee(origin) == PAD for origin in origins)


@rule.on(ast.Assign)
def unpacked(node: ast.Assign, facts: Facts) -> Iterator[Report]:
    pair = node.targets[0]
    if not isinstance(pair, ast.Tuple | ast.List) or len(pair.elts) != 2:
        return
    if any(isinstance(target, ast.Starred) for target in pair.elts):
        return
    is_packed = facts.is_a(node.value, PACKED)
    if is_packed:
        yield safe(node.value, "a `PackedSequence` has four fields now", append(node.value, "[:2]"))
    if not facts.era.legacy or not (is_packed or _is_padded(node.value, facts)):
        return
    sizes = pair.elts[1]
    if not _is_only_repacked(sizes, facts) and not _is_converted_next(sizes, node, facts):
        yield safe(sizes, MESSAGE, Insert(node, Code("$0 = $0.tolist()", sizes), after=True))


def _is_only_repacked(sizes: ast.expr, facts: Facts) -> bool:
    return isinstance(sizes, ast.Name) and all(_is_repacked(read, facts) for read in flow.reads(sizes, facts))


def _is_converted_next(sizes: ast.expr, assignment: ast.Assign, facts: Facts) -> bool:
    """An earlier run has added that statement."""
    later, name = flow.statements_after(assignment, facts), ast.unparse(sizes)
    return bool(later) and ast.unparse(later[0]) == f"{name} = {name}.tolist()"


@rule.on(ast.Subscript)
@rule.on_attribute("batch_sizes")
def sizes_read(node: ast.Subscript | ast.Attribute, facts: Facts) -> Report | None:
    if not facts.era.legacy:
        return None
    if isinstance(node, ast.Subscript) and not syntax.is_constant(node.slice, 1):
        return None
    if not syntax.is_read(node) or flow.next_method(node, facts) == "tolist" or _is_repacked(node, facts):
        return None
    if facts.is_a(node.value, PACKED) or _is_padded(node.value, facts):
        return safe(node, MESSAGE, append(node, ".tolist()"))
    return None


@rule.on_call(PAD)
def passed_on(node: ast.Call, facts: Facts) -> Report | None:
    if facts.era.legacy and not isinstance(facts.parents[node], ast.Assign | ast.Subscript):
        return note(node, MESSAGE, "call `.tolist()` on the lengths if a list is needed")
    return None


@rule.on_call(PACKED)
def built(node: ast.Call, facts: Facts) -> Report | None:
    sizes = syntax.argument(node, 1, "batch_sizes")
    if sizes is None or not facts.era.legacy:
        return None
    if syntax.attribute_name(sizes) == "batch_sizes" or facts.callee(sizes) == "torch.as_tensor":
        return None  # It is a tensor already.
    return safe(sizes, "`batch_sizes` must be a tensor now", Replace(sizes, "${torch.as_tensor}($0)", sizes))


@rule.on_call("torch.nn.utils.rnn.pack_padded_sequence")
def lengths_on_cpu(node: ast.Call, facts: Facts) -> Report | None:
    lengths = syntax.argument(node, 1, "lengths")
    if lengths is None or not facts[lengths].is_tensor or facts[lengths].device == "cpu":
        return None
    if facts[lengths].device is None and facts.era.release >= CPU_LENGTHS_SINCE:
        return None
    return safe(lengths, "the lengths must be on the CPU now", append(lengths, ".cpu()"))
