"""Edits keep the layout around them. Most of these cases were found by the generated programs."""

import pytest

from support.rule_fixtures import migrate
from torch_migrate import api

HEAD = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"
SET_UP = "layer = nn.Linear(3, 1)\nt = torch.ones(2, 3)\n"
V = "torch.autograd.Variable"

BODIES = {
    "a bracket moves left": (
        f"y = {V}(torch.cat([t,\n{' ' * 39}t]))\n",
        "y = torch.cat([t,\n               t])\n",
    ),
    "a bracket moves right": (
        "nn.init.uniform(layer.weight,\n                0, 1)\n",
        "nn.init.uniform_(layer.weight,\n                 0, 1)\n",
    ),
    "an added argument lines up": (
        f"y = {V}(F.dropout(t,\n{' ' * 38}0.5))\n",
        "y = F.dropout(t,\n              0.5,\n              training=False)\n",
    ),
    "a hanging indent stays": (
        f"y = {V}(torch.cat([\n    t,\n    t]))\n",
        "y = torch.cat([\n    t,\n    t])\n",
    ),
    "a string stays": (
        f"print({V}(t), ('''a\n{' ' * 35}b'''))\n",
        f"print(t, ('''a\n{' ' * 35}b'''))\n",
    ),
    "no space after the colon": (
        f"if layer:e = layer({V}(t, volatile=True))\n",
        "if layer:\n    with torch.no_grad():\n        e = layer(t)\n",
    ),
    "a body after a backslash": (
        f"if layer:  \\\n  e = layer({V}(t, volatile=True))\n",
        "if layer:\n    with torch.no_grad():\n        e = layer(t)\n",
    ),
    "a comment that ends in a backslash": (
        f"# so; \\\ne = layer({V}(t, volatile=True))\n",
        "# so; \\\nwith torch.no_grad():\n    e = layer(t)\n",
    ),
    "a backslash that ends the comment of an edited line": (
        f"y = {V}(t)  # so; \\\nz = 1\n",
        "y = t  # so; \\\nz = 1\n",
    ),
    "tabs below a header with a comment": (
        f"if layer:  # why\n\te = layer({V}(t, volatile=True))\n",
        "if layer:  # why\n\twith torch.no_grad():\n\t\te = layer(t)\n",
    ),
    "two deleted at the end of a line": (
        f"u = torch.ones(1); t = {V}(t); u = {V}(u)  # both\n",
        "u = torch.ones(1)  # both\n",
    ),
    "a comment inside a deleted statement": (
        f"if layer: a = 1; t = {V}(t  # why\n    ); b = 2\n",
        "if layer:\n    a = 1\n    # why\n    b = 2\n",
    ),
    "a keyword right after the bracket": (
        f"y = [{V}(u)for u in t]\n",
        "y = [(u)for u in t]\n",
    ),
    "a blank line and a comment in the margin": (
        f"if layer:\n    e = layer({V}(t, volatile=True))\n    \n# why\n    e = layer(e + \\\n        1)\n",
        "if layer:\n    with torch.no_grad():\n        e = layer(t)\n    \n    # why\n"
        "        e = layer(e + \\\n            1)\n",
    ),
    "an else that is left empty": (
        f"if layer:\n    t = t + 1\nelse:\n    t = {V}(t)\n",
        "if layer:\n    t = t + 1\n",
    ),
    "adjacent literals with different quotes": (
        f"s = f\"{{nn.MSELoss(size_average=False)}}\" 'x', {V}(t)\n",
        "s = f\"{nn.MSELoss(reduction='sum')}\" 'x', t\n",
    ),
}
IMPORTS = {
    "a comment stays": ("from torch.autograd import Variable  # why\n", "# why\n"),
    "a pragma goes": ("from torch.autograd import Variable  # noqa: F401\n", ""),
    "a comment among the names": (
        "from torch.autograd import (Function,  # why\n    Variable)\n",
        "# why\nfrom torch.autograd import (Function)\n",
    ),
    "after a backslash": ("import os; \\\nfrom torch.autograd import Variable\n", "import os\n"),
}


@pytest.mark.parametrize(("before", "after"), BODIES.values(), ids=BODIES)
def test_statements(before, after):
    assert migrate(HEAD + SET_UP + before).text == HEAD + SET_UP + after


@pytest.mark.parametrize(("before", "after"), IMPORTS.values(), ids=IMPORTS)
def test_imports(before, after):
    assert migrate(HEAD + before + "x = Variable(torch.ones(1))\n").text == HEAD + after + "x = torch.ones(1)\n"


def test_a_helper_stays_above_a_block_that_opens_on_the_next_line():
    assert migrate("import torch\ntorch.cuda.set_device(0)\nx = torch.ones(1).cuda()\n").text == (
        'import torch\n\ndevice = torch.device("cuda" if torch.cuda.is_available() else "cpu")\n\n'
        "if torch.cuda.is_available():\n    torch.cuda.set_device(0)\nx = torch.ones(1).to(device)\n"
    )


@pytest.mark.parametrize("template", ["{} + REST", "REST + {}"], ids=["first term", "last term"])
def test_an_edit_in_a_very_long_sum(template):
    line = "y = " + template.replace("REST", " + ".join(["t"] * 900)) + "\n"
    assert api.migrate_source(HEAD + SET_UP + line.format(f"{V}(t)")).text == HEAD + SET_UP + line.format("t")
