"""How the model says that it cannot answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn


class NotModelled(BaseException):
    """torch 0.3 had this, and the model does not. Not an Exception, so the program's own handlers cannot hide it."""


def refuse(what: str) -> NoReturn:
    raise NotModelled(f"{what} of torch 0.3 is not modelled")


def unmodelled(name: str) -> Callable[..., NoReturn]:
    """A stand-in that can be imported and passed around, and refuses only when it is called."""

    def stand_in(*_: object, **__: object) -> NoReturn:
        refuse(name)

    return stand_in
