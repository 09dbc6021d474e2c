"""Distributions, BCE and `assert_allclose` now check what they used to compute with.

A distribution raises for a parameter or a value outside its range, such as a grey pixel given to `Bernoulli`, or the
NaN of a diverged network. BCE raises for a target outside 0 to 1, as noisy labels may be. `assert_allclose` no longer
broadcasts what is expected. Whether that matters depends on the data, so each is a note. Only `Uniform` has its check
switched off, since bounds that are computed are often equal.
"""

import ast

from torch_migrate.transforms.domain.values import (
    FLOATS,
    SAMPLED,
)
from torch_migrate.transforms.facts import Facts, flow, losses, syntax
from torch_migrate.transforms.ruleset.edits import Arguments
from torch_migrate.transforms.ruleset.rule import (
    Example,
    Releases,
    Report,
    Rule,
    note,
    safe,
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
        r"The values for attribute 'shape' do not match",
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


@rule.on_call("torch.distributions.Uniform")
def empty_range(node: ast.Call, facts: Facts) -> Report | None:
    if syntax.has_stars(node) or syntax.argument(node, 2, "validate_args"):
        return None
    low, high = (syntax.argument(node, at, name) for at, name in enumerate(("low", "high")))
    if low is None or high is None or len({facts[low].const, facts[high].const} - {None}) == 2:
        return None
    return safe(node, "`Uniform` now raises if its bounds are equal", Arguments(node, add=["validate_args=False"]))


@rule.on_call("torch.testing.assert_allclose")
def expected_shape(node: ast.Call, facts: Facts) -> Report | None:
    if node is not next(iter(facts.words.calls_in_file("assert_allclose")), node):
        return None  # Once in a file is enough.
    message = "`assert_allclose` broadcast what is expected, and now wants equal shapes"
    return note(node, message, "where they differ in this file, add `.expand_as(actual)`")
