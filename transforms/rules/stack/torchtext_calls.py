"""torchtext 0.6, the last with `Field` that still imports, differs from the 0.2 that went with torch 0.3.

`postprocessing` is no longer told whether it trains, and `tokenize="spacy"` asks spaCy for a model that is gone. Two
changes are silent. A device that is a number, or is left out, meant a GPU and now means the CPU; and a training
iterator repeated for ever, where now it ends after one pass. A vocabulary gives an unknown word its first index only if
that is `<unk>`, which is reported.

0.6 has no `Field(tensor_type=...)`. A project that uses it gets none of these edits, and is told to stay on torchtext
0.2.3, which still runs beside today's torch.
"""

import ast
from collections.abc import Iterator

from torch_migrate.transforms.domain.objects import Class, Function
from torch_migrate.transforms.domain.values import Sort
from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.rules.stack import _torchtext
from torch_migrate.transforms.ruleset import signatures
from torch_migrate.transforms.ruleset.edits import Arguments, Code, Helper, Insert, Replace
from torch_migrate.transforms.ruleset.rule import LEGACY_ONLY, Example, Report, Rule, assumed, manual, safe
from torch_migrate.transforms.ruleset.signatures import ANY, Signature

rule = Rule(
    "torchtext-calls",
    __doc__,
    example=Example(
        "batches = data.Iterator(rows, 8, device=-1)",
        'batches = data.Iterator(rows, 8, device="cpu", repeat=True)',
        setup="import torch\n\n\ndef load(rows):\n    from torchtext import data\n    ...",
    ),
    errors=(
        r"(numericalize|process)\(\) got an unexpected keyword argument 'train'",
        r"The `device` argument should be set by using `torch\.device`",
    ),
    unless=_torchtext.stays_on_0_2,
)

_FIELDS = [
    f"torchtext.data.{home}{kind}Field" for home in ("", "field.") for kind in ("", "Label", "Reversible", "Nested")
]
_ITERATORS = [f"torchtext.data.{home}{kind}Iterator" for home in ("", "iterator.") for kind in ("", "Bucket", "BPTT")]
_ANY_GPU = '"cuda" if ${torch.cuda.is_available}() else "cpu"'
NUMBERED_DEVICE = Helper(
    "_batch_device",
    '''
def $name(index):
    """The CPU for -1 and on a machine without a GPU; otherwise that GPU."""
    return "cpu" if index == -1 or not ${torch.cuda.is_available}() else ${torch.device}("cuda", index)
''',
)
_DEVICE_MESSAGE = "torchtext now takes a number, or no device at all, for the CPU"
_UNKNOWN_WORDS = "a word that is not in the vocabulary had index 0, and now raises unless `<unk>` is in it"
_DEFAULT_INDEX = "set `vocab.stoi.default_factory = int` once the vocabulary is built"


# Fields.


@rule.on_call(*_FIELDS, "torchtext.data.get_tokenizer", "torchtext.data.utils.get_tokenizer")
def spacy_tokenizer(node: ast.Call, facts: Facts) -> Report | None:
    is_field = facts.callee(node) in _FIELDS
    tokenizer = syntax.argument(node, None, "tokenize") if is_field else syntax.argument(node, 0, "tokenizer")
    if tokenizer is None or not any(value.text == "spacy" for value in facts.variants(tokenizer)):
        return None
    keyword = "tokenizer_language" if is_field else "language"
    language = syntax.argument(node, None if is_field else 1, keyword)
    message = "torchtext asks spaCy for a model by its language, which spaCy no longer does"
    evidence = "today's tokenizer for that language splits the texts well enough alike"
    if language is None:
        return assumed(node, message, evidence, Arguments(node, add=[f'{keyword}="blank:en"']))
    if len(code := syntax.string(language)) == 2:
        return assumed(node, message, evidence, Replace(language, f'"blank:{code}"'))
    return None


@rule.on_call(*_FIELDS)
@rule.only_for(LEGACY_ONLY)
def postprocessing(node: ast.Call, facts: Facts) -> Report | None:
    given = syntax.argument(node, None, "postprocessing")
    if given is None:
        return None
    is_pipeline = facts.callee(given).endswith(".Pipeline") and isinstance(given, ast.Call) and bool(given.args)
    callback = given.args[0] if is_pipeline and isinstance(given, ast.Call) else given
    match facts[callback].refs:
        case [Function(node=function)] if len(function.args.args) == 3 and not function.args.defaults:
            flag = function.args.args[2].arg
        case _:
            return None
    message = "`postprocessing` is no longer told whether the batch is for training"
    if flag in syntax.names_in(function):
        return manual(callback, message, f"drop the parameter `{flag}`, and use one field for each kind of batch")
    return safe(callback, message, Replace(callback, f"${{functools.partial}}($0, {flag}=None)", callback))


@rule.on_call(*_FIELDS)
@rule.only_for(LEGACY_ONLY)
def unknown_token(node: ast.Call, facts: Facts) -> Report | None:
    token = syntax.argument(node, None, "unk_token")
    if token is None or facts[token].text in (None, "<unk>"):
        return None
    return manual(token, _UNKNOWN_WORDS, _DEFAULT_INDEX)


@rule.on_call("torchtext.vocab.Vocab")
@rule.only_for(LEGACY_ONLY)
def vocabulary(node: ast.Call, facts: Facts) -> Report | None:
    specials = syntax.argument(node, 3, "specials")
    if specials is None and not syntax.has_stars(node):
        help = f'pass `specials=["<pad>"]`, and {_DEFAULT_INDEX}'
        return manual(node, "a vocabulary now starts with `<unk>`, which moves every word's index", help)
    first = facts[specials].items if specials else None
    if first and first[0].text not in (None, "<unk>"):
        return manual(node, _UNKNOWN_WORDS, _DEFAULT_INDEX)
    return None


# `train` only made the batch volatile.
_WITHOUT_TRAIN = Signature("data dataset device * train", dropped={"train": ANY})
signatures.register(rule, dict.fromkeys(("torchtext.data.Batch", "torchtext.data.batch.Batch"), _WITHOUT_TRAIN))


@rule.on_method("numericalize")
@rule.only_for(LEGACY_ONLY)
def numericalize(node: ast.Call, facts: Facts) -> Iterator[Report]:
    if facts.project.defines_method("numericalize") or not facts.words.in_group("torchtext"):
        return
    if not facts[syntax.receiver(node)].is_unknown:
        return
    yield from _device(node, syntax.argument(node, 1, "device"), facts)
    signature = Signature("arr device * train", dropped={"train": ANY})
    if report := signatures.repair_method(node, signature, facts, "`train` only kept a graph from being recorded"):
        yield report


# Iterators.


@rule.on(ast.Call)
@rule.only_for(LEGACY_ONLY)
def iterator(node: ast.Call, facts: Facts) -> Iterator[Report]:
    if _is_iterator_class(node.func, facts):
        yield from _device(node, syntax.argument(node, None, "device"), facts)
        yield from _repeats(node, facts)
    elif _makes_splits(node, facts):
        yield from _device(node, syntax.argument(node, None, "device"), facts)
        yield from _first_repeats(node, facts)


def _is_iterator_class(node: ast.expr, facts: Facts) -> bool:
    match facts[node].refs:
        case [Class() as subclass]:
            return not subclass.member("__init__") and any(base in _ITERATORS for base in subclass.outside_bases)
    return facts.name(node) in _ITERATORS


def _makes_splits(node: ast.Call, facts: Facts) -> bool:
    name = syntax.method_name(node)
    if name == "splits":
        return _is_iterator_class(syntax.receiver(node), facts)
    return name == "iters" and facts.callee(node).startswith("torchtext.datasets.")


def _device(call: ast.Call, device: ast.expr | None, facts: Facts) -> Iterator[Report]:
    if device is None:
        if syntax.has_stars(call):
            yield manual(call.func, _DEVICE_MESSAGE, 'see that it is given a `device` such as "cuda" or "cpu"')
        else:
            yield safe(call.func, _DEVICE_MESSAGE, Arguments(call, add=[Code(f"device={_ANY_GPU}")]))
    elif isinstance(device, ast.IfExp):
        for choice in (device.body, device.orelse):
            if syntax.is_constant(choice, None):  # The code's own test has chosen a GPU.
                yield safe(choice, _DEVICE_MESSAGE, Replace(choice, '"cuda"'))
            else:
                yield from _device(call, choice, facts)
    elif syntax.is_constant(device, -1):
        yield safe(device, _DEVICE_MESSAGE, Replace(device, '"cpu"'))
    elif syntax.is_constant(device, None):
        yield safe(device, _DEVICE_MESSAGE, Replace(device, _ANY_GPU))
    elif facts[device].sort not in (Sort.TEXT, Sort.OBJECT) and not _is_converted(device):
        yield safe(device, _DEVICE_MESSAGE, Replace(device, "$1($0)", device, NUMBERED_DEVICE))


def _is_converted(device: ast.expr) -> bool:
    return isinstance(device, ast.Call) and syntax.variable_name(device.func).startswith(NUMBERED_DEVICE.name)


_REPEAT_MESSAGE = "a training iterator repeated for ever, and now ends after one pass"


def _repeats(node: ast.Call, facts: Facts) -> Iterator[Report]:
    train = syntax.argument(node, None, "train")
    if _settles_repeat(node, facts) or syntax.is_constant(train, False):
        return
    if train is None:
        yield safe(node, _REPEAT_MESSAGE, Arguments(node, add=["repeat=True"]))
    elif syntax.is_repeatable(train):
        yield safe(node, _REPEAT_MESSAGE, Arguments(node, add=[Code("repeat=$0", train)]))
    else:
        yield manual(node, _REPEAT_MESSAGE, "pass `repeat` whatever `train` is")


def _first_repeats(node: ast.Call, facts: Facts) -> Iterator[Report]:
    """`repeat=True` would go to the iterators for validation too."""
    if _settles_repeat(node, facts):
        return
    match facts.parents[node]:
        case ast.Assign([ast.Tuple([ast.Name() | ast.Attribute() as first, *_])]) as assignment:
            code = Code(f"{ast.unparse(first)}.repeat = True")
        case ast.Assign([ast.Name(name)]) as assignment:
            code = Code(f"{name}[0].repeat = True")
        case _:
            yield manual(node, _REPEAT_MESSAGE, "set the first iterator's `repeat` to True, if the loop counts on that")
            return
    yield safe(node, _REPEAT_MESSAGE, Insert(assignment, code, after=True))


def _settles_repeat(node: ast.Call, facts: Facts) -> bool:
    """It passes `repeat` or may do, or its function sets that attribute."""
    if syntax.argument(node, None, "repeat") or syntax.has_stars(node):
        return True
    attributes = syntax.find(ast.Attribute, facts.scope(node))
    return any(attribute.attr == "repeat" and isinstance(attribute.ctx, ast.Store) for attribute in attributes)
