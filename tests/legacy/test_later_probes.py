"""Each probe gives, under the model of a release, what it gave on that release."""

import pytest

from support import legacy_runs, releases

RECORDED = releases.all_recorded()
_OVERTAKES = "The result depended on how many elements the processor wrote at once."
_CAME_LATER = "It came later, and the model starts it as that release started every scheduler."
# The model raises NotModelled for these, in the releases up to the one given.
REFUSED = {
    "in-place: between overlapping slices, to the right": ((1, 2), _OVERTAKES),
    "in-place: a long shift to the right": ((1, 2), _OVERTAKES),
    "in-place: a running sum": ((1, 2), _OVERTAKES),
    "layers: pooling with a window that starts in the padding": ((1, 7), "The extra window held no number."),
}
# The model gives another result for these, in the releases given.
DIFFERENT = {
    "edge-cases: unique is sorted": ("1.0.0", "The order was that of a C++ hash table."),
    "ties: topk": ("1.0.0 1.1.0", "The order of equal elements was that of another selection algorithm."),
    "layers: InstanceNorm1d of a matrix": ("1.0.0", "Today's kernel leaves 3e-5 where the old one left 0."),
    "linear algebra: btrifact": ("1.1.0", "That release alone gave a third result, the status."),
    "linear algebra: btriunpack": ("1.1.0", "It took that third result for a flag."),
    "linear algebra: svd without vectors": ("1.10.2", "That release alone gave empty tensors in place of zeros."),
    "schedulers: CyclicLR": ("1.0.0", _CAME_LATER),
    "schedulers: OneCycleLR": ("1.0.0", _CAME_LATER),
    "schedulers: MultiplicativeLR": ("1.0.0", _CAME_LATER),
    "schedulers: verbose": ("1.0.0", _CAME_LATER),
    "schedulers: LinearLR resumed": ("1.0.0 1.1.0 1.2.0 1.3.1", _CAME_LATER),
    "schedulers: PolynomialLR resumed": ("1.0.0 1.1.0 1.2.0 1.3.1", _CAME_LATER),
    "layers: sampling beyond the border": ("1.0.0 1.1.0 1.2.0 1.3.1 1.4.0", "The gradient exactly on the border."),
    "ties: hardswish and hardsigmoid at their corners": (
        "1.6.0 1.7.1 1.8.1 1.9.1 1.10.2 1.11.0 1.12.1 1.13.1",
        "The gradient exactly at 3 and -3 was that of the middle piece.",
    ),
    "attention: padding in evaluation": ("1.13.1", "That release alone cut off the columns that are all padding."),
}


def as_expected(title, version, result):
    recorded = RECORDED[title][version]
    if title in REFUSED and releases.release_of(version) <= REFUSED[title][0]:
        return result == "not modelled"
    if title in DIFFERENT and version in DIFFERENT[title][0].split():
        return not releases.agree(recorded, result)
    if recorded == "raises":  # The model hides nothing that came later, so it may do as another release does.
        return any(releases.agree(other, result) for other in RECORDED[title].values())
    return releases.agree(recorded, result)


@pytest.mark.parametrize("version", releases.modelled_versions())
def test_the_probes_of_a_release(version, tmp_path):
    outcomes = legacy_runs.later_probe_outcomes(version, tmp_path)
    assert outcomes.keys() == RECORDED.keys()
    wrong = {
        title: {"recorded": RECORDED[title][version], **outcome}
        for title, outcome in outcomes.items()
        if not as_expected(title, version, outcome.get("result", "raises"))
    }
    assert not wrong
