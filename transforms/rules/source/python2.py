"""Python 2 is converted to Python 3.

Only a file that is proved to be Python 2, by its syntax, by names that Python 3 lacks, by a notebook's kernel, or by
the script that imports it, is converted: the same fixes would damage a Python 3 file. Its divisions are the business of
`python2-division`.
"""

from torch_migrate.transforms.ruleset.rule import Example, Rule

# It has no checks: `sources/syntax` makes these edits, because the file may not parse until they are made.
rule = Rule(
    "python2",
    __doc__,
    example=Example('print "step", step', 'print("step", step)'),
    errors=(
        r"Missing parentheses in call to 'print'",
        r"multiple exception types must be parenthesized",
        r"name '(xrange|unicode|raw_input|basestring)' is not defined",
        r"No module named '(cPickle|cStringIO|urllib2)'",
        r"has no attribute '(iteritems|itervalues|iterkeys|has_key)'",
    ),
)
