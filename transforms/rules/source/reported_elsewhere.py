"""Rules whose findings do not come from a check on the syntax tree."""

from torch_migrate.transforms.ruleset.rule import Rule

async_keyword = Rule(
    "async-keyword",
    """`async=` is a syntax error since Python 3.7; torch calls it `non_blocking=`.

    It is renamed before the file is parsed, in calls and in the wrappers that pass it on.
    """,
    example=("x.cuda(async=True)", "x.cuda(non_blocking=True)"),
    errors=(r"async\s*=\s*\w+[\s\S]*SyntaxError", r"unexpected keyword argument 'async'"),
)

python2 = Rule(
    "python2",
    """Python 2 is converted to Python 3.

    Only a file that is proved to be Python 2, by its syntax or by names that Python 3 lacks, is converted:
    the same fixes would damage a Python 3 file. Its divisions are the business of `python2-division`.
    """,
    example=('print "step", step', 'print("step", step)'),
    errors=(
        r"Missing parentheses in call to 'print'",
        r"multiple exception types must be parenthesized",
        r"name '(xrange|unicode|raw_input|basestring)' is not defined",
        r"No module named '(cPickle|cStringIO|urllib2)'",
        r"has no attribute '(iteritems|itervalues|iterkeys|has_key)'",
    ),
)

stale_pin = Rule(
    "stale-pin",
    """A requirements file asks for a release that the migrated code no longer runs on.

    The pin is evidence of the code's age, so it is reported and not rewritten. Change it once the migration is done.
    """,
    example=("torch==0.3.1", "torch>=2.6"),
    errors=(r"No matching distribution found for (py)?torch",),
)

migrated_mark = Rule(
    "migrated-mark",
    """A comment tells later runs that a file is already migrated.

    Nearly every migrated file shows its age by using something that 0.3 lacked, such as `.item()`. The mark is added
    only where a file does not, the project is still pinned to 0.3 (or `--from 0.3` is given), and a second run would
    misread it: without its `Variable(...)`, for example, a sum looks like one that used to give a Python number.
    Delete the comment once the pin is updated.

    When files are migrated one at a time and nothing pins torch, the last file to show the project's age is marked
    `migrated from 0.3`, so that files with no idioms of their own are still read as 0.3. Delete that when all are done.
    """,
    example=("import torch", "# torch-migrate: migrated\nimport torch"),
)

partial_migration = Rule(
    "partial-migration",
    """A run on some of the files, or with some of the rules, can remove evidence that the rest will need.

    Once `Variable(x)` and `.data` are gone from one file, the files that exchange values with it can no longer tell
    which of those were plain tensors, and may miss an `.item()`. Migrate them in one run, or through the language
    server, which tries each step first. With `--select`, give later runs `--from 0.3` if this note asks for it.
    """,
    example=("torch-migrate fix model.py", "torch-migrate fix ."),
)
