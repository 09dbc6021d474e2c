"""Stand in for a notebook's kernel. The script that calls it is made by verify/notebooks.py."""

import importlib
import os
import re
import runpy
import shlex
import sys
from typing import Any, Callable, Dict, List, Optional

from torch_migrate.verify.worker import snapshot
from torch_migrate.verify.worker.recorder import Recorder

LONGEST_TEXT = 100000
MAGIC = re.compile(r"\s*(%*)(\w*)([^\n]*)\n?(.*)", re.DOTALL)
# They change what the user sees, or how the code around them is run, and nothing that it computes.
HARMLESS = set("matplotlib load_ext reload_ext autoreload aimport config pdb xmode precision".split())
HARMLESS |= set("time timeit capture prun debug html HTML latex markdown svg javascript js pwd ls who whos".split())


def _text_of(value: Any) -> Optional[str]:
    """None for what each release prints in its own way, such as a class or an optimizer."""
    of_torch = type(value).__module__.split(".")[0] in ("torch", "torch_migrate")
    if isinstance(value, type) or (of_torch and snapshot.take(value) is snapshot.OPAQUE):
        return None
    try:
        text = repr(value)
    except Exception:
        return None
    return text if len(text) <= LONGEST_TEXT else None


class Kernel:
    def __init__(self, recorder: Recorder, variables: Dict[str, Any], flush: Callable[[], None]) -> None:
        self._recorder, self._variables, self._flush = recorder, variables, flush
        self._assigned: List[str] = []
        self._identities: Dict[str, int] = {}
        variables.update(__kernel__=self, display=self.display)
        self._note_identities()

    def _note_identities(self) -> None:
        self._identities = {name: id(value) for name, value in self._variables.items()}

    def begin(self, label: Optional[str], assigned: List[str]) -> None:
        """End the cell that ran, and start the next. A cell also binds names through imports and `global`."""
        self._flush()
        for name, value in list(self._variables.items()):
            if name in self._assigned or self._identities.get(name) != id(value):
                snapshot.record(self._recorder, "bound", name, value)
        self._note_identities()
        self._assigned = assigned
        self._recorder.begin(label)

    def _show(self, value: Any) -> None:
        if value is not None:
            self._variables["_"] = value
            self._recorder.emit("result", value=snapshot.take(value, self._recorder.is_users), text=_text_of(value))

    result = property(fset=_show)

    def display(self, *values: Any, **_: Any) -> None:
        for value in values:
            print(_text_of(value) or "")

    def magic(self, text: str) -> Any:
        """A magic, a shell line or a request for help. Only those that the code may depend on are carried out."""
        found: Any = MAGIC.match(text)
        signs, name, line, body = found.groups()
        if name == "run" and ".ipynb" not in line:
            self._run(shlex.split(line))
        elif name == "cd":
            os.chdir(os.path.expanduser(shlex.split(line)[-1] if line.strip() else "~"))
        elif name == "env" and re.match(r"\s+\w+[ =]", line.rstrip()):
            key, value = re.split(r"\s*=\s*|\s+", line.strip(), maxsplit=1)
            os.environ[key] = value
        elif name in ("writefile", "file") and signs == "%%":
            with open(shlex.split(line)[-1], "a" if "-a" in line.split() else "w", encoding="utf-8") as file:
                file.write(body)
            importlib.invalidate_caches()
        elif name not in HARMLESS and not re.fullmatch(r"\?.*|[^\s!]+\?", text.strip()):
            self._recorder.emit("not run")
        return [] if text.startswith("!") else None

    def _run(self, words: List[str]) -> None:
        options = []
        while words[0].startswith("-"):
            options.append(words.pop(0))
        path = os.path.abspath(words[0] if os.path.isfile(words[0]) else words[0] + ".py")
        arguments, main = sys.argv, sys.modules["__main__"]
        sys.argv = words
        sys.path.insert(0, os.path.dirname(path))
        try:
            made = runpy.run_path(path, self._variables if "-i" in options else None, "__main__")
        finally:
            sys.argv, sys.modules["__main__"] = arguments, main
            sys.path.remove(os.path.dirname(path))
        self._variables.update((name, value) for name, value in made.items() if not name.startswith("__"))
