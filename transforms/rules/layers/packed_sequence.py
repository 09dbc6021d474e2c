"""`PackedSequence` had two fields, and its sizes were Python lists.

It has four fields now, so unpacking it into two raises. `batch_sizes`, and the lengths from `pad_packed_sequence`, are
tensors: they get `.tolist()` where 0.3 code reads them. The lengths given to `pack_padded_sequence` must be on the CPU.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.classes import PACKED
from torch_migrate.transforms.facts import Facts, flow, syntax
from torch_migrate.transforms.ruleset.edits import Code, Insert, Replace, append
from torch_migrate.transforms.ruleset.rule import Report, Rule, note, safe

rule = Rule(
    "packed-sequence",
    __doc__,
    example=("flat, batch_sizes = packed", "flat, batch_sizes = packed[:2]\nbatch_sizes = batch_sizes.tolist()"),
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
    parent = facts.parents[node]
    return facts.callee(facts.parents[parent] if isinstance(parent, ast.keyword) else parent) == PACKED


def _is_padded(node: ast.AST, facts: Facts) -> bool:
    sources = flow.definitions(node, facts) if isinstance(node, ast.Name) else [node]
    return bool(sources) and all(facts.callee(source) == PAD for source in sources)


@rule.on(ast.Assign)
def unpacked(node: ast.Assign, facts: Facts) -> Iterator[Report]:
    pair = node.targets[0]
    if (
        not isinstance(pair, ast.Tuple | ast.List)
        or len(pair.elts) != 2
        or any(isinstance(e, ast.Starred) for e in pair.elts)
    ):
        return
    is_packed, sizes = facts.is_a(node.value, PACKED), pair.elts[1]
    if is_packed:
        yield safe(node.value, "a `PackedSequence` has four fields now", append(node.value, "[:2]"))
    if not facts.era.legacy or not (is_packed or _is_padded(node.value, facts)):
        return
    reads = flow.reads(sizes, facts) if isinstance(sizes, ast.Name) else None
    if reads is not None and all(_is_repacked(read, facts) for read in reads):
        return
    block, name = facts.block(node), ast.unparse(sizes)
    if f"{name} = {name}.tolist()" not in map(ast.unparse, block[block.index(node) + 1 :][:1]):
        yield safe(sizes, MESSAGE, Insert(node, Code("$0 = $0.tolist()", sizes), after=True))


@rule.on(ast.Subscript)
@rule.on_attribute("batch_sizes")
def sizes_read(node: ast.Subscript | ast.Attribute, facts: Facts) -> Report | None:
    if not facts.era.legacy or (isinstance(node, ast.Subscript) and not syntax.is_constant(node.slice, 1)):
        return None
    if not isinstance(node.ctx, ast.Load) or flow.next_method(node, facts) == "tolist" or _is_repacked(node, facts):
        return None
    has_sizes = facts.is_a(node.value, PACKED) or _is_padded(node.value, facts)
    return safe(node, MESSAGE, append(node, ".tolist()")) if has_sizes else None


@rule.on_call(PAD)
def passed_on(node: ast.Call, facts: Facts) -> Report | None:
    if facts.era.legacy and not isinstance(facts.parents[node], ast.Assign | ast.Subscript):
        return note(node, MESSAGE, "call `.tolist()` on the lengths if a list is needed")
    return None


@rule.on_call(PACKED)
def built(node: ast.Call, facts: Facts) -> Report | None:
    sizes = syntax.argument(node, 1, "batch_sizes")
    if sizes is None or not facts.era.legacy or getattr(sizes, "attr", "") == "batch_sizes":
        return None
    if facts.callee(sizes) == "torch.as_tensor":
        return None
    return safe(sizes, "`batch_sizes` must be a tensor now", Replace(sizes, "${torch.as_tensor}($0)", sizes))


@rule.on_call("torch.nn.utils.rnn.pack_padded_sequence")
def lengths_on_cpu(node: ast.Call, facts: Facts) -> Report | None:
    lengths = syntax.argument(node, 1, "lengths")
    if lengths is None or not facts[lengths].is_tensor or facts[lengths].device == "cpu":
        return None
    if facts[lengths].device is None and facts.era.release >= CPU_LENGTHS_SINCE:
        return None
    return safe(lengths, "the lengths must be on the CPU now", append(lengths, ".cpu()"))
