"""A comment tells later runs that a file is already migrated.

Before anything is written, the same command is rehearsed on the result, in memory. A file is marked, even one that
needed no edit, only if that second run would change it or raise a new doubt about it. It takes a file that can still
pass for old code, and a rewrite that looks like old code too: without its `Variable(...)`, for example, a sum looks
like one that used to give a Python number. A marked file is read as today's torch, so crashes are still repaired in
it, but no old behaviour is restored. Delete the comment once the pin names today's torch.

If a rule would edit the file even so, or if edits were left out (`--select`, `--safe-only`), the comment is
`# torch-migrate: report-only[RULE]` instead. That rule's edits in that file are then manual findings: delete the
comment to take them, or change it to `ignore-file[RULE]` if they are wrong. With `--ignore migrated-mark` there is no
rehearsal and no mark, and `check` never lists one.

When files are migrated one at a time and nothing pins torch, the last file to show the project's age is marked
`migrated from 0.3`, so that files with no idioms of their own are still read as 0.3. Delete that when all are done.
"""

from torch_migrate.transforms.ruleset.rule import Example, Rule

# It has no checks: `rehearsal` gives this finding, once the other rules' edits are known.
rule = Rule(
    "migrated-mark",
    __doc__,
    example=Example(
        "import torch\nprint(torch.autograd.Variable(torch.ones(3)).sum())",
        "# torch-migrate: migrated\nimport torch\nprint(torch.ones(3).sum())",
    ),
)
