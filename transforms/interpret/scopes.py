"""What a name refers to, where the running function has not bound it."""

from __future__ import annotations

from torch_migrate.transforms.domain.objects import Frame
from torch_migrate.transforms.domain.values import NOTHING, Value, known
from torch_migrate.transforms.interpret.machine import Machine
from torch_migrate.transforms.models import names
from torch_migrate.transforms.project.modules import Module


def lookup(machine: Machine, name: str) -> Value:
    """A variable of an enclosing function, a global, or a builtin."""
    frame = machine.frame
    while frame.function:
        frame = frame.function.scope
        if frame.function and name in frame.shared:
            return known(frame.shared[name].read(machine.frame))
    return global_in(machine, frame, name) or names.builtin(name)


def owner_of(machine: Machine, name: str, is_global: bool) -> Frame:
    """The frame whose variable a `global` or `nonlocal` statement names."""
    frame = machine.frame
    while frame.function:
        frame = frame.function.scope
        if not is_global and name in frame.shared:
            break
    return frame


def global_in(machine: Machine, frame: Frame, name: str) -> Value | None:
    """A variable of a module's frame: what it holds when others may read it, or else what was imported so."""
    program = machine.program
    # The top level has its own variables in `env`, in order. Only a `global` statement can add to them.
    if frame is not machine.frame or name in frame.rebound:
        _ask_for(machine, frame, name)
        value = frame.shared[name].read(machine.frame)
        if value is not NOTHING:
            return value
    if name in frame.imported:
        return frame.imported[name]
    for star in reversed(program.stars_of(frame.module)):
        if isinstance(star, str):
            found = names.from_star(star, name)
        elif name in star.words and program.is_exported(star, name):
            found = _bound_in(machine, star, name)
        else:
            continue
        if found:
            return found
    return None


def _ask_for(machine: Machine, frame: Frame, name: str) -> None:
    if name not in frame.wanted:
        frame.wanted[name] = None
        if publish := machine.program.publishers.get(frame):
            publish([name])


def _bound_in(machine: Machine, module: Module, name: str) -> Value | None:
    frame = machine.program.module_frame(module)
    _ask_for(machine, frame, name)
    slot = frame.shared.get(name)
    if slot and slot.value is not NOTHING:
        return slot.read(machine.frame)
    return frame.imported.get(name)
