"""A tensor is not lost on its way through containers and calls. The migrated code is run, in this process."""

import pytest

from support import carriers
from support.rule_fixtures import migrate
from torch_migrate.transforms.model import Kind

# What is carried, what is then done with `it`, and what that gave on torch 0.3.1.
PROBES = {
    "division": ("torch.LongTensor([7, -3])", "(it / 2).tolist()", "[3, -1]"),
    "float_division": ("torch.FloatTensor([7])", "(it / 2).tolist()", "[3.5]"),
    "key": ("torch.LongTensor([7, 3])", "{7: 'seven'}.get(it[0])", "'seven'"),
    "items": ("torch.LongTensor([7, 7])", "len(set(it))", "1"),
    "sum": ("torch.LongTensor([7, 3])", "str(it.sum())", "'10'"),
    "masks": ("torch.LongTensor([7, 3]) > 5", "(it + it).tolist(), (1 - it).sum()", "([2, 0], 1)"),
}


def migrated(carrier, probe):
    tensor, use, _ = PROBES[probe]
    source, template = carriers.chain([carrier])
    return migrate(f"import torch\n{source}it = {template.format(tensor)}\nresult = {use}\n")


def result_of(outcome):
    names = {"__name__": __name__}
    exec(outcome.text, names)
    return repr(names["result"])


@pytest.mark.parametrize("carrier", carriers.FOLLOWED | carriers.CAUGHT)
def test_the_result_is_what_it_was(carrier):
    results = {probe: result_of(migrated(carrier, probe)) for probe in PROBES}
    assert results == {probe: expected for probe, (_, _, expected) in PROBES.items()}


@pytest.mark.parametrize("carrier", carriers.FOLLOWED)
def test_the_edit_is_plain_and_safe(carrier):
    outcome = migrated(carrier, "division")
    assert "result = torch.div(it, 2, rounding_mode=" in outcome.text
    assert {finding.kind for finding in outcome.findings} == {Kind.SAFE}


@pytest.mark.parametrize("probe", PROBES)
@pytest.mark.parametrize("carrier", carriers.OPAQUE)
def test_what_cannot_be_followed_is_undecided(carrier, probe):
    (cause,) = {finding.origin.cause for finding in migrated(carrier, probe).findings}
    assert cause == "what `eval()` gives"


@pytest.mark.parametrize("place", ["log", "log[0]", "log[0][0]['inner']"])
def test_a_tensor_that_is_stored_after_a_search_of_its_container_is_found(place):
    """The analysis first runs `half` for the comprehension, when there is no tensor yet."""
    outcome = migrate(
        "import functools, torch\n"
        "def last(box):\n"
        "    while not torch.is_tensor(box):\n"
        "        box = box['inner'] if isinstance(box, dict) else box[-1]\n"
        "    return box\n"
        "log = []\n"
        "log.append([])\n"
        "log[0].append({})\n"
        "log[0][0]['inner'] = []\n"
        "def half():\n"
        "    return functools.reduce(eval('lambda box, _: last(box)'), [0], log) / 2\n"
        "later = [half() for _ in ()]\n"
        f"{place}.append(torch.LongTensor([7, -3]))\n"
        "result = half().tolist()\n"
    )
    assert result_of(outcome) == "[3, -1]"
