"""Distributions and BCE now check values that they used to compute with.

A distribution raises for a parameter or a value outside its range, such as a grey pixel given to `Bernoulli`, or the
NaN of a diverged network. BCE raises for a target outside 0 to 1, as noisy labels may be. Whether that happens depends
on the data, so each is a note.
"""

import ast

from torch_migrate.transforms.domain.values import (
    FLOATS,
    SAMPLED,
)
from torch_migrate.transforms.facts import Facts, flow, losses, syntax
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    note,
)

rule = Rule(
    "validation",
    __doc__,
    example=Example(
        "Bernoulli(probs).log_prob(pixels)",
        "Bernoulli(probs, validate_args=False).log_prob(pixels)",
        setup="from torch.distributions import Bernoulli",
        by_hand=True,
    ),
    errors=(
        r"Expected (value argument|parameter \w+) .* to (be within the support|satisfy the constraint)",
        r"all elements of target should be between 0 and 1",
    ),
    releases=Releases(before=(1, 8)),
)

# Those whose values are restricted.
_RESTRICTED = (
    "Bernoulli Beta Binomial Categorical Dirichlet Exponential Gamma LogNormal OneHotCategorical Poisson Uniform"
)


@rule.on_method("log_prob")
def support(node: ast.Call, facts: Facts) -> Report | None:
    if not node.args or any(
        syntax.method_name(source) in ("sample", "rsample") for source in flow.origins(node.args[0], facts)
    ):
        return None
    for made in facts.made(syntax.receiver(node)):
        kind = made.name.rpartition(".")[2]
        if kind in _RESTRICTED.split() and "validate_args" not in made.call.keywords:
            if kind == "Categorical" and facts[node.args[0]].dtype not in FLOATS:
                continue
            message = f"`{kind}` now raises for a value that it cannot draw"
            return note(node, message, "if there may be any, make it with `validate_args=False`")
    return None


@rule.only_for(Releases(before=(2, 0)))
@rule.on(ast.Call)
def noisy_target(node: ast.Call, facts: Facts) -> Report | None:
    if not losses.is_one_of(node, facts, losses.BINARY):
        return None
    target = syntax.argument(node, 1, "target")
    if target is None or not facts[target].tags & SAMPLED:
        return None
    return note(node, "BCE now raises for a target outside 0 to 1", "if the noise can take it there, clamp the target")
