"""What a probe does with the value that passes through it."""

from typing import Any, Dict

from torch_migrate.verify.worker.recorder import Recorder


def install(recorder: Recorder, settings: Dict[str, Any]) -> None:
    """Define the probe."""
