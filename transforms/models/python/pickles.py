"""What a pickle may hold when it cannot be told which file it is.

`pickle` cannot read what `torch.save` wrote, so it holds only what `pickle` itself was given. And what a notebook dumps
is taken to be for that notebook: one folder often has dozens that have nothing to do with one another.
"""

from __future__ import annotations

from torch_migrate.transforms.domain.objects import Call
from torch_migrate.transforms.domain.values import Value, blurred, suspected, thing
from torch_migrate.transforms.models import files
from torch_migrate.transforms.models.protocol import Context

_BY_ANY_FILE = ""


def dump(context: Context, call: Call) -> Value:
    path = context.module.path
    writer = path if path.endswith(".ipynb") else _BY_ANY_FILE
    context.store(_dumped_by(context, writer), blurred(call.value(0, "obj")))
    return files.save(context, call)


def load(context: Context, call: Call) -> Value:
    found = files.load(context, call)
    is_a_guess = found.gap is None and found == suspected(found.tags)
    if not is_a_guess:
        return found
    dumped = [_dumped_by(context, writer) for writer in (_BY_ANY_FILE, context.module.path)]
    return suspected(found.tags & context.suspicions(dumped))


def _dumped_by(context: Context, writer: str) -> Value:
    return context.namespace(thing(context.any_object(f"pickle.dumped by {writer}")))
