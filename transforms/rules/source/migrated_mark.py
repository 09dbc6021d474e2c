"""A comment tells later runs that a file is already migrated.

Nearly every migrated file shows its age by using something that 0.3 lacked, such as `.item()`. The mark is added
only where a file does not, the project is still pinned to 0.3 (or `--from 0.3` is given), and a second run would
misread it: without its `Variable(...)`, for example, a sum looks like one that used to give a Python number.
Delete the comment once the pin is updated.

When files are migrated one at a time and nothing pins torch, the last file to show the project's age is marked
`migrated from 0.3`, so that files with no idioms of their own are still read as 0.3. Delete that when all are done.
"""

from torch_migrate.transforms.ruleset.rule import Example, Rule

# It has no checks: `marks` gives this finding, once the other rules' edits are known.
rule = Rule(
    "migrated-mark",
    __doc__,
    example=Example(
        "import torch\nprint(torch.autograd.Variable(torch.ones(3)).sum())",
        "# torch-migrate: migrated\nimport torch\nprint(torch.ones(3).sum())",
    ),
)
