"""A run on some of the files, or with some of the rules, can remove evidence that the rest will need.

Once `Variable(x)` and `.data` are gone from one file, the files that exchange values with it can no longer tell
which of those were plain tensors, and may miss an `.item()` or get a wrong one. So a run on some of the files is first
tried in memory. If another file would lose or gain an edit or a manual finding, nothing is changed, and this finding
gives the command that names all the files that must go together. `--ignore partial-migration` goes on regardless.
Excluded files do not count, and `check` makes no trial.

With `--select`, give later runs `--from 0.3` if a note asks for it.
"""

from torch_migrate.transforms.ruleset.rule import COMMAND_LINE, Example, Rule

# It has no checks: `refusal` and `partial` give this finding, once the other rules' edits are known.
rule = Rule(
    "partial-migration",
    __doc__,
    example=Example(
        "torch-migrate fix model.py",
        "torch-migrate fix model.py train.py",
        by_hand=True,
        place=COMMAND_LINE,
        other_files={
            "model.py": "from torch.autograd import Variable\n\ndef encode(x):\n    return Variable(x)\n",
            "train.py": "import torch\nimport model\n\ntotals = [model.encode(torch.ones(3)).sum()]\n",
        },
    ),
)
