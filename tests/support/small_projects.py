"""Generated projects whose files hand values to one another. `draw` is a `random.Random`."""

from support.commands import notebook
from torch_migrate import api

HEADER = "import numpy as np\nimport torch\nimport torch.nn.functional as F\nfrom torch.autograd import Variable\n"
# Each gives a tensor or a Variable, from `x`.
PASSES = [
    "x",
    "Variable(x)",
    "Variable(x.data)",
    "Variable(x, volatile=True)",
    "Variable(x, requires_grad=True)",
    "x.data",
    "x * 2",
    "x.long() / 2",
    "F.dropout(x)",
    "F.softmax(x)",
    "torch.cat([x.sum(), x.mean()])",
    "iter([x]).next()",
    "{'x': x}['x']",
    "x.resize(3)",
    "torch.arange(0, 3)",
]
USES = [
    "out = [x.sum()]",
    "out = [x.sum()]",
    "print(x.max() / 2)",
    "out = {x[0]: 1}",
    "out = [item for item in x]",
    "print(x.sum().data[0])",
    "print(x.data[0])",
    "out = np.float(x.mean())",
    "out = 1 - (x > 0)",
    "out = isinstance(x, Variable)",
    "out = x.sum().item()",
    "out = list(xrange(3))",
    "optimizer = torch.optim.SGD([x], lr=1)\nrates = torch.optim.lr_scheduler.StepLR(optimizer, 2)\n"
    "for epoch in range(3):\n    rates.step()\n    optimizer.step()",
]
PINS = ["torch==0.3.1\n", "torch==0.3.1\n", "torch==0.4.1\n", "torch==1.0.0\n", ""]
OPTIONS = [
    *[api.Options()] * 4,
    api.Options(release=(0, 3)),
    api.Options(safe_only=True),
    api.Options(exact=True),
    api.Options(select=frozenset({"variable", "python-number", "scheduler-step"})),
]


def module(draw, index):
    """Its function `f` may pass its argument through that of an earlier module."""
    header = draw.choice([HEADER, HEADER.replace("from torch.autograd import Variable\n", "")])
    body = [f"x = {draw.choice(PASSES)}", *draw.sample(USES, draw.randint(0, 2))]
    if index:
        other = draw.randrange(index)
        header += f"import part{other}\n"
        body.insert(draw.randint(0, len(body)), f"x = part{other}.f(x)")
    if "import Variable" not in header:
        body = [line.replace("Variable", "torch.autograd.Variable") for line in body]
    return header, "def f(x):\n    " + "\n".join([*body, "return x"]).replace("\n", "\n    ") + "\n"


def project(draw):
    count = draw.randint(2, 4)
    files = {f"part{index}.py": "".join(module(draw, index)) for index in range(count)}
    cells = [*module(draw, count), f"f({draw.choice(['torch.ones(3)', 'torch.autograd.Variable(torch.ones(3))'])})\n"]
    files |= draw.choice([{"main.py": "".join(cells)}, {"main.ipynb": notebook(*cells)}])
    return files | {"pyproject.toml": "", "requirements.txt": draw.choice(PINS)}
