"""Hypothesis strategies for small torch 0.3 programs, laid out in all the ways that people write.

A program leaves its results in the list `out`. In a template, `<V>` is any Variable of three floats, `<T>` such a plain
tensor, `<I>` a plain tensor of three whole numbers and `<N>` a number. `~` may become a space, a line break or a
comment, and `^` a backslash continuation; inside brackets, `^` is like `~`.
"""

import re
import warnings
from dataclasses import dataclass

from hypothesis import strategies as st

EXPRESSIONS = {
    "V": [
        "v",
        "é",
        "Variable(~<T>~)",
        "Variable(~<T>~,~requires_grad=True~)",
        "Variable(~<T>,~requires_grad=False,~)",
        "Variable(~torch.ones(~3~),~requires_grad=True)",
        "torch.autograd.Variable(~<T> ^+ <T>~)",
        "Variable(~<V>.data~)",
        "Variable(~<T> if flag ^else <T>)",
        "(~<V> ^* 0.5~)",
        "(~<V> ^- <V>)",
        "(-<V>)",
        "F.dropout(~<V>~)",
        "F.dropout(~<V>~,~0.5~,~)",
        "F.dropout(~<V>,~p=0.5~)",
        "F.softmax(~<V>~)",
        "F.sigmoid(~<V>~)",
        "<V>^.clamp(~-2,~2~)",
        "<V>.masked_fill(~Variable(torch.ByteTensor([1,~0, 0])),~1.5~)",
        "torch.add(~<V>,~0.5,~<V>~)",
    ],
    "T": [
        "t",
        "torch.ones(~3~)",
        "torch.Tensor([~1,~-2,~0.25~])",
        "torch.arange(~0,~3~)",
        "<V>^.data",
        "(~<V>~).data",
        "(~<T> ^+ <N>~)",
        "<I>.float()",
        "(1 - (~<T> > 0.3~)).float()",
        "<T>.clone().add_(~2,~<T>~)",
    ],
    "I": ["torch.LongTensor([~3,~5,~8~])", "(~<I> ^/ 2~)", "(~(~<I>~) / (2)~)", "(<I> + 1)"],
    "N": [
        "2",
        "<V>.sum()^.data[~0~]",
        "(~<V>.mean()~).data[0]",
        "<V>.data[~0~]",
        "<T>.sum(~)",
        "<T>[~1~]",
        "(~<N> ^+ <N>~)",
        "(-<N> ** 2 / 100)",
        "max(~<N>,~<N>~)",
        "sum(~x.sum().data[0] ~for x in [~<V>,~<V>]~)",
        "(lambda: <N>)()",
        "F.mse_loss(~<V>,~Variable(<T>),~size_average=False~).data[0]",
        "F.l1_loss(~<V>,~Variable(<T>)~,~size_average=True~,~reduce=True,~).data[0]",
        "nn.MSELoss(~size_average=False~)(<V>,~Variable(<T>)).data[0]",
    ],
}
STATEMENTS = [
    "out.append(~<N>~)",
    "v = ^<V>",
    "é = <V> ^+ <V>",
    "t = ^<T>.clone()",
    "v, é = <V>, ^<V>",
    "v = Variable(~v.data~)",
    "v = Variable(~<T> ^* 2~)",
    "w = <T>.clone(); w = Variable(~w~); out.append(w.sum().data[0])",
    "total += ^<N>",
    "out.append(['数😀', <N>])",
    "out.append(f'é {<n>:.2f} {{}} {<n>:>{2 + 6}.1f}')",
    "out.append(f\"{<n>:.2f}\" 'Variable(x)')",
    "v.contiguous(~)",
    "v = Variable(v.data); v.volatile = ^False",
    "out.append(list(~map(~lambda loss: loss(~<V>,~Variable(<T>)).data[0],~[F.mse_loss,~F.l1_loss]~)))",
    "out.append(~isinstance(~<V>,~Variable~) and ^type(v) == ^Variable)",
    "k = <I>; k /= ^2; out.append(k.sum())",
    "out.append(~np.float(~<N>~))",
    "out.append(~Scale(~2~)(~<V>~).sum().data[0])",
    "nn.init.constant(~layer.weight,~0.25~)",
    "e = layer(~Variable(~<T>.view(1, 3),~volatile=True~)~); out.append([e.requires_grad,~e.sum().data[0]])",
    "e = layer(~Variable(<T>.view(1, 3),~volatile=flag~)); out.append(e.requires_grad)",
    "assert <N> < 1e30, ^'too large'",
]
UNRELATED = [
    "note  =  'Variable(x).data[0]  # not a comment'",
    "out.append( '''a\n  F.dropout(x)\n\n\tb''' )",
    "out.append({ 'data':[1 ,2] }['data'][0])",
    "pass",
]
BLOCKS = [
    ["if flag:"],
    ["if <N> ^> 0.123:", "else:"],
    ["if not flag:", "elif <N> < 1e30:", "else:"],
    ["for _ in range(~2~):"],
    ["try:", "finally:"],
]
IMPORTS = [
    "from torch.autograd import Variable",
    "from torch.autograd import ^Variable",
    "from torch.autograd import (~Variable,~Function~)",
    "from torch.autograd import (~Function~,~Variable,~)",
    "from torch.autograd import (~Variable~)",
]
SET_UP = [
    "out, total, flag = [], 0.0, True",
    "layer = nn.Linear(3, 1, bias=False)",
    "layer.weight.data.fill_(0.5)",
    "t = torch.Tensor([0.5, -1, 2])",
    "v = é = Variable(torch.Tensor([1, 2, -0.75]))",
]
SCALE = [
    ("def __init__(~self,~by~):", ["super().__init__(~)", "self.by = ^by"]),
    ("def forward(~self,~x~):", ["y = x ^* self.by", "return y"]),
    ("def backward(~self,~grad~):", ["return ^grad * self.by"]),
]
REMARKS = ["plain", "é (", "it's; odd", "a colon:", "a backslash; \\", "import Variable)", "@"]
BYSTANDER = "def  bystander( data ,x = ( 1, ) ) :  # Variable(x)\n  return x [ 0 ] , \\\n\t\tdata ;\n"


@dataclass
class Program:
    text: str
    unrelated: list[str]  # Pieces of the text that no rule has a reason to touch.

    def __repr__(self):
        return f"\n{self.text}"


class _Writer:
    def __init__(self, draw):
        self.draw = draw
        self.unit = self.pick(["    ", "  ", "\t"])
        self.calm = self.pick([30, 8, 2])  # How seldom a line is broken.
        self.comments = 0
        self.unrelated = [BYSTANDER]

    def pick(self, choices):
        return self.draw(st.sampled_from(choices))

    def comment(self):
        self.comments += 1
        return f"  # {self.comments}: {REMARKS[self.comments % len(REMARKS)]}"

    def expand(self, template, depth=2):
        def fill(hole):
            choices = EXPRESSIONS[hole[1].upper()]
            code = self.expand(self.pick(choices if depth else choices[:1]), depth - 1)
            return re.sub("[~^]", "", f"({code})") if hole[1].islower() else code

        return re.sub("<([VTINn])>", fill, template)

    def lay_out(self, template, margin):
        code, brackets = "", 0
        for character in self.expand(template):
            brackets += (character in "([{") - (character in ")]}")
            if character not in "~^":
                code += character
                continue
            choice = self.draw(st.integers(0, self.calm + 3)) - self.calm
            if choice <= 0:
                code += " " * code.endswith(",")
            elif brackets:
                code += [" ", "\n", self.comment() + "\n" if choice == 3 else ""][choice - 1]
                code += (margin + self.unit * brackets) * code.endswith("\n")
            elif choice > 1:
                code += f"\\\n{margin}{self.unit}"
        return code

    def simple(self, margin):
        if self.draw(st.integers(0, 5)) < 5:
            return self.lay_out(self.pick(STATEMENTS), margin).replace("; ", self.pick(["; ", ";"]))
        self.unrelated.append(self.pick(UNRELATED))
        return self.unrelated[-1]

    def line(self, statements, margin):
        between = self.pick(["; ", " ;", f"; \\\n{margin}"])
        return between.join(statements) + self.pick(["", "", ";", self.comment()]) + "\n"

    def simple_line(self, margin):
        return self.line([self.simple(margin) for _ in range(self.pick([1, 1, 1, 2, 3]))], margin)

    def block(self, margin, depth):
        code = ""
        for _ in range(self.draw(st.integers(1, 3))):
            code += self.pick(["", "", "", "\n", margin + self.comment().strip() + "\n"])
            if not depth or self.draw(st.integers(0, 2)) < 2:
                code += margin + self.simple_line(margin)
                continue
            for header in self.pick(BLOCKS):
                code += margin + self.lay_out(header, margin)
                gap = self.pick(["\n", "\n", " ", "", f" \\\n{margin}{self.unit}", self.comment() + "\n"])
                inner = margin + self.unit
                code += gap + (self.block(inner, depth - 1) if gap.endswith("\n") else self.simple_line(margin))
        return code

    def function_class(self):
        code = "class Scale(torch.autograd.Function):\n"
        for header, body in SCALE:
            gap = self.pick([f"\n{self.unit * 2}", " ", f"{self.comment()}\n{self.unit * 2}"])
            statements = [self.lay_out(statement, self.unit * 2) for statement in body]
            code += self.unit + self.lay_out(header, self.unit) + gap + self.line(statements, self.unit * 2)
        return code

    def program(self):
        imports = ["import torch", "import numpy as np, torch.nn as nn", "import torch.nn.functional as F"]
        imports.insert(self.pick([3, 1, 0]), self.lay_out(self.pick(IMPORTS), ""))
        text = self.pick(["", '"""Variable(x)"""\n', "#!/usr/bin/env python\n# coding: utf-8\n"])
        cut = self.pick([1, 2, 4])
        text += "".join(self.line(imports[at : at + cut], "") for at in range(0, 4, cut)) + BYSTANDER
        text += self.function_class()
        margin = self.pick(["", self.unit])
        body = "".join(f"{margin}{line}\n" for line in SET_UP) + self.block(margin, 2)
        body += f"{margin}out.append([total, v.sum().data[0], é.sum().data[0], t.sum()])\n"
        text += f"def main():\n{body}{margin}return out\nout = main()\n" if margin else body
        return Program(text, self.unrelated)


@st.composite
def programs(draw):
    return _Writer(draw).program()


def results(text, legacy):
    """What a program leaves in `out`. With `legacy`, this process is switched to 0.3 semantics for good."""
    from torch_migrate import legacy as old

    if legacy:
        old.install()
    names = {"__name__": "__main__"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(old.compile_source(text, "main.py") if legacy else compile(text, "main.py", "exec"), names)
    return repr(names["out"])
