"""A requirements file asks for a release that the migrated code no longer runs on.

The pin is evidence of the code's age, so `fix` reports it and leaves it. `fix --pins` writes the line that the note
gives, and brings the rest of the requirements up to date too. A `!pip install` in a notebook gets the note as well, and
is left to you.
"""

from torch_migrate.transforms.ruleset.rule import Example, Rule

# It has no checks: `sources/pins` gives this finding, because a requirements file has no syntax tree.
rule = Rule(
    "stale-pin",
    __doc__,
    example=Example(
        "torch==0.3.1",
        "torch>=2.6",
        by_hand=True,
        place="requirements.txt",
        other_files={"main.py": "from torch.autograd import Variable\nx = Variable(x)\n"},
    ),
    errors=(r"No matching distribution found for (py)?torch",),
)
