"""Recorded programs whose difference depends on the data: each is migrated, or has a finding at the line at fault."""

import shutil

import pytest

from support.rule_fixtures import ROOT
from torch_migrate.verify.model import Result

# Part of the line at fault, for each program that no rewrite mends.
AT_FAULT = {
    "api_distribution_validation": ".log_prob(",
    "api_masked_assign_longer": "] = torch.FloatTensor([5, 6, 7, 8])",
    "api_state_dict_same_count": ".load_state_dict(",
    "autograd_data_identity": "._cdata ==",
    "autograd_max_ties": "x.max()",
    "dtype_long_against_fraction": "x >= 1.5",
    "later_all_targets_ignored": "loss = criterion(",
    "later_argmax_ties": ".argmax(1)",
    "later_bce_saturated": "F.binary_cross_entropy(",
    "later_own_encoder_layer": "nn.TransformerEncoder(",
    "nn_attribute_named_to": "self.to(x)",
    "nn_bce_noisy_labels": "nn.BCELoss()(",
    "nn_cosine_zero_target": "nn.CosineEmbeddingLoss()(",
    "nn_instance_norm_rank": "norm(torch.randn(2, 2, 4))",
    "nn_pre_hook_returns": ".register_forward_pre_hook(",
    "optim_decay_left_in_grad": "opt.step()",
}
PROGRAMS = [path.parent for path in sorted(ROOT.glob("fixtures/rare*/*/main.py"))]


@pytest.mark.parametrize("folder", PROGRAMS, ids=lambda folder: folder.name)
def test_rare_program(fix, folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    outcome = fix({}, release=None if (folder / "requirements.txt").exists() else (0, 3))
    left = [located.place.code for _, located in outcome.report.findings() if located.is_left]
    if folder.name in AT_FAULT:
        assert outcome.verdict.result is Result.DIFFERS
        assert AT_FAULT[folder.name] in left[0]
    else:
        assert (outcome.verdict.result, left) == (Result.EQUIVALENT, [])
