"""A run on some of the files, or with some of the rules, can remove evidence that the rest will need.

Once `Variable(x)` and `.data` are gone from one file, the files that exchange values with it can no longer tell
which of those were plain tensors, and may miss an `.item()`. Migrate them in one run, or through the language
server, which tries each step first. With `--select`, give later runs `--from 0.3` if this note asks for it.
"""

from torch_migrate.transforms.ruleset.rule import COMMAND_LINE, Example, Rule

# It has no checks: `partial` gives this finding, once the other rules' edits are known.
rule = Rule(
    "partial-migration",
    __doc__,
    example=Example(
        "torch-migrate fix model.py",
        "torch-migrate fix .",
        by_hand=True,
        place=COMMAND_LINE,
        other_files={
            "model.py": "from torch.autograd import Variable\n\ndef encode(x):\n    return Variable(x)\n",
            "train.py": "import torch\nimport model\n\nprint(model.encode(torch.ones(3)).sum())\n",
        },
    ),
)
