"""What the parts of the rule `python-number` share."""

import ast

from torch_migrate.transforms.ruleset.edits import Edit, Helper, Replace

MESSAGE = "this was a Python number, and is now a 0-d tensor"
ITERATED = "iterating over this gave Python numbers, and now gives 0-d tensors"
IF_ONE_ELEMENT = "this was a Python number if it is one element, and is now a 0-d tensor"
RANK_CLAIM = "it is a plain tensor of this rank"
UNBOX = Helper(
    "_unbox",
    '''
def $name(x):
    """One element as a Python number; anything else as it is."""
    return x.item() if ${torch.is_tensor}(x) and x.dim() == 0 else x
''',
)


def unboxed(node: ast.expr) -> Edit:
    return Replace(node, "${_unbox}($0)", node, UNBOX)
