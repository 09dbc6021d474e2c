"""Which release of torchtext the code is to run on. Both of these are plain Python, and import beside today's torch."""

import re

from torch_migrate.transforms.facts import Facts

LAST_WITH_FIELD = "0.6.0"
LAST_WITH_TENSOR_TYPE = "0.2.3"

_TENSOR_TYPE = re.compile(r"[(,]\s*tensor_type\s*=")


def needs_0_2(text: str) -> bool:
    """A file gives a field its `tensor_type`, as no later release allows."""
    return "torchtext" in text and _TENSOR_TYPE.search(text) is not None


def stays_on_0_2(facts: Facts) -> bool:
    """A project has one environment, so one such file decides for all."""
    return facts.project.has_file(needs_0_2)
