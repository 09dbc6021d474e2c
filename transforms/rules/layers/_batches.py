"""Signs, in the code around a softmax, that its input is a batch of vectors or of images, so that `dim` is 1."""

import ast
import re

from torch_migrate.transforms.facts import Facts, ranks, syntax

# A model that has none of these has no ordinary way to a tensor of three dimensions.
_MAKES_SEQUENCES = re.compile(r"(RNN|LSTM|GRU)\w*|(?!BatchNorm)\w+1d|bmm|matmul|stack|transpose|permute|unsqueeze")


def sign_of_batch(softmax: ast.Call, facts: Facts) -> str | None:
    """The evidence for an assumed edit."""
    if _follows_image_layer(softmax, facts):
        return "it follows a layer that gives a batch of images, or that flattens one"
    if _is_in_plain_classifier(softmax, facts):
        return "its class puts `BatchNorm1d` between linear layers, and has nothing that makes a sequence"
    return None


def _follows_image_layer(layer: ast.Call, facts: Facts) -> bool:
    sequence = facts.parents[layer]
    if not isinstance(sequence, ast.Call) or facts.callee(sequence) != "torch.nn.Sequential":
        return False
    for earlier in reversed(sequence.args[: sequence.args.index(layer)]):
        if not isinstance(earlier, ast.Call):
            return False
        name = facts.callee(earlier)
        if name.startswith("torch.nn.") and name.endswith("2d"):
            return True
        if syntax.last_name(earlier.func) == "Flatten":
            return not syntax.argument_count(earlier)
        if not ranks.KEEPS_RANK.fullmatch(name):
            return False
    return False


def _is_in_plain_classifier(softmax: ast.Call, facts: Facts) -> bool:
    """After a linear layer, `BatchNorm1d` finds its features in dimension 1 only if the batch is a matrix."""
    owner = facts.enclosing_class(softmax)
    if owner is None:
        return False
    called = set(map(facts.callee, syntax.find(ast.Call, owner.node)))
    return {"torch.nn.Linear", "torch.nn.BatchNorm1d"} <= called and not is_among_sequences(softmax, facts)


def is_among_sequences(softmax: ast.Call, facts: Facts) -> bool:
    """Its class, or else its function, has tensors of three dimensions. A guess that it gets a matrix is then poor."""
    owner = facts.enclosing_class(softmax)
    around: ast.AST = owner.node if owner else facts.scope(softmax)
    if around is facts.tree:
        around = facts.statement(softmax)
    return any(_may_make_sequence(call, facts) for call in syntax.find(ast.Call, around))


def _may_make_sequence(call: ast.Call, facts: Facts) -> bool:
    if _MAKES_SEQUENCES.fullmatch(syntax.last_name(call.func)):
        return True
    if syntax.method_name(call) in ("view", "reshape", "expand", "repeat"):
        return facts[call].rank not in (2, 4)
    return any(value.is_tensor and value.rank == 3 for value in facts.variants(call))
