"""Adam added `eps` before its bias correction; now it adds it afterwards.

The first steps differ where gradients are as small as `eps`, so by default this is a note. `--exact` puts in a
subclass with the old update.
"""

import ast

from torch_migrate.transforms.facts import Facts, flow
from torch_migrate.transforms.ruleset.edits import Helper, Replace
from torch_migrate.transforms.ruleset.rule import Example, Releases, Report, Rule, note, safe

rule = Rule(
    "adam-eps",
    __doc__,
    example=Example(
        "optim.Adam(model.parameters())",
        "_EarlyEpsAdam(model.parameters())",
        setup="from torch import optim",
        exact=True,
    ),
    releases=Releases(before=(1, 3)),
)

MESSAGE = "Adam added `eps` before its bias correction, and now adds it afterwards"
ADAM = Helper(
    "_EarlyEpsAdam",
    '''
class $name(${torch.optim.Adam}):
    """Adam that adds eps before the bias correction."""

    def step(self, closure=None):
        loss = None if closure is None else closure()
        with ${torch.no_grad}():
            for group in self.param_groups:
                for p in group["params"]:
                    if p.grad is not None:
                        self.update(p, self.state[p], group)
        return loss

    def update(self, p, state, group):
        if not state:
            state.update(step=0, exp_avg=${torch.zeros_like}(p), exp_avg_sq=${torch.zeros_like}(p))
        state["step"] += 1
        step, (beta1, beta2) = float(state["step"]), group["betas"]
        grad = p.grad.add(p, alpha=group["weight_decay"])
        state["exp_avg"].mul_(beta1).add_(grad, alpha=1 - beta1)
        state["exp_avg_sq"].mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
        size = group["lr"] * (1 - beta2**step) ** 0.5 / (1 - beta1**step)
        p.addcdiv_(state["exp_avg"], state["exp_avg_sq"].sqrt().add_(group["eps"]), value=-size)
''',
)


@rule.on_name("torch.optim.Adam")
def adam(node: ast.AST, facts: Facts) -> Report | None:
    if not flow.is_written_out(node, facts):
        return None
    parent = facts.parents[node]
    if isinstance(parent, ast.ClassDef) and parent.name.startswith(ADAM.name):
        return None  # It is the base of the subclass that an earlier run put in.
    if not facts.options.exact:
        return note(node, MESSAGE, "`--exact` restores that")
    if facts.callee(flow.user(node, facts)) == "builtins.isinstance":
        return None  # The subclass passes that test too.
    return safe(node, MESSAGE, Replace(node, "$0", ADAM))


@rule.on_call("torch.optim.AdamW")
def decoupled(node: ast.Call, facts: Facts) -> Report:
    return note(node, MESSAGE)
