"""A recorded program still prints its recording, or is reported, whatever way one of its tensors takes.

EXAMPLES=500 SEED=1 in the environment makes a longer hunt.
"""

import os

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from support import carried, carriers

# These change the old program too: a number has no weak reference, and a pickled tensor loses its history.
NOT_TRANSPARENT = {"weak_reference", "pickled"}
LINKS = [name for name in carriers.FOLLOWED | carriers.CAUGHT if name not in NOT_TRANSPARENT]
CHAINS = st.lists(st.sampled_from(LINKS), min_size=1, max_size=4)


@seed(int(os.environ.get("SEED", 0)))
@settings(
    max_examples=int(os.environ.get("EXAMPLES", 30)),
    deadline=None,
    database=None,
    phases=[Phase.generate],  # Each example runs a program, and a chain is short enough as it is.
    suppress_health_check=list(HealthCheck),
)
@given(site=st.deferred(lambda: st.sampled_from(carried.sites())), chain=CHAINS)
def test_the_result_is_right_or_reported(tmp_path_factory, site, chain):
    work = carried.with_detour(site, chain, tmp_path_factory.mktemp("detour") / "work")
    assert carried.silent_fault(work) is None
