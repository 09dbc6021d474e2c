"""Optimizers, schedulers, loaders and distributions."""

from collections.abc import Iterator
from itertools import product

from calls.operands import Case, tensor, variable
from calls.tensors import listed, name_of

OPTIMIZERS = """
    SGD([w], 0.1); SGD([w], 0.1, 0.9, 0.1, 0.01); SGD([w], lr=0.1, momentum=0.9, nesterov=True); Adam([w], 0.1);
    Adam([w], 0.1, (0, 0.9)); Adam([w], 0.1, weight_decay=0.1); Adam([w], 0.1, amsgrad=True); Adam([w], 0.1, eps=0.1);
    AdamW([w], 0.1); AdamW([w], 0.1, eps=0.1); Adamax([w], 0.1); Adagrad([w], 0.1, 0.1, 0.1); Adadelta([w], 1.0, 0.5);
    RMSprop([w], 0.1); RMSprop([w], 0.1, 0.9, 0.1, 0.1, 0.5, True); Rprop([w], 0.1); ASGD([w], 0.1, t0=1);
    LBFGS([w], 0.1, 3)
"""
TRAIN = """\
w = nn.Parameter({start})
optimizer = torch.optim.{optimizer}
def closure():
    optimizer.zero_grad()
    loss = (w ** 4).sum()
    loss.backward()
    return loss
for step in range(4):
    optimizer.step(closure)
result = w
"""
SCHEDULERS = """
    StepLR(optimizer, 2, 0.5); MultiStepLR(optimizer, [0, 2, 3], 0.5); ExponentialLR(optimizer, 0.5);
    CosineAnnealingLR(optimizer, 3, 0.1); LambdaLR(optimizer, lambda epoch: 1 / (epoch + 1));
    CyclicLR(optimizer, 0.1, 1, 2); CosineAnnealingWarmRestarts(optimizer, 2); OneCycleLR(optimizer, 1, 12)
"""
READ = 'result.append(optimizer.param_groups[0]["lr"])'
EPOCHS = {
    "first": f"scheduler.step()\n    optimizer.step()\n    {READ}",
    "last": f"optimizer.step()\n    {READ}\n    scheduler.step()",
    "with the epoch": f"scheduler.step(epoch)\n    optimizer.step()\n    {READ}",
    "get_lr": "optimizer.step()\n    scheduler.step()\n    result.append(scheduler.get_lr())",
    "by hand": f'optimizer.param_groups[0]["lr"] *= 0.9\n    optimizer.step()\n    scheduler.step()\n    {READ}',
}
OPTIMIZER = "optimizer = torch.optim.SGD([nn.Parameter(torch.ones(1))], lr=1.0, momentum=0.9)\nresult = []\n"
ITEMS = """
    n; n / 2.0; n > 1; np.float32(n); np.int32(n); np.bool_(n); np.ones(2) * n; torch.ones(2) * n; (n, str(n));
    {"n": n}; torch.arange(0, 5)[n]; [n, n + 1]
"""
LOADERS = "rows; rows, 2; rows, batch_size=2, drop_last=1; rows, np.int64(2); rows, 2, 0; rows, 2, sampler=[2, 0]"
DISTRIBUTIONS = """
    Normal(p, p); Normal(mean=p, std=p); Normal(p, 2.0); Bernoulli(p); Bernoulli(logits=p); Categorical(p);
    Categorical(logits=p); Beta(p, p); Gamma(p, p); Uniform(p * 0, p); Exponential(p); Dirichlet(p); Laplace(p, p);
    Poisson(p); OneHotCategorical(p); LogNormal(p, p)
"""
QUESTIONS = "log_prob(value); log_prob(index); entropy(); mean; std; stddev; probs; sample().size(); sample_n(2).size()"


def cases() -> Iterator[Case]:
    for optimizer in listed(OPTIMIZERS):
        yield Case(f"optim.{name_of(optimizer)}", TRAIN.format(start=tensor("chance", (3,)), optimizer=optimizer))
    yield from _schedulers()
    for item, arguments in product(listed(ITEMS), listed(LOADERS)):
        rows = f"rows = [{item} for n in range(3)]\n"
        yield Case("DataLoader", f"{rows}result = list(torch.utils.data.DataLoader({arguments}))")
    for call, question, shape in product(listed(DISTRIBUTIONS), listed(QUESTIONS), ((3,), (3, 2))):
        setup = f"p = {variable('chance', shape)}\nvalue = {variable('chance', shape, 4)}\n"
        setup += f"index = {variable('index', (3,))}\nd = torch.distributions.{call}\n"
        yield Case(f"distributions.{name_of(call)}", f"{setup}result = d.{question}")


def _schedulers() -> Iterator[Case]:
    for call, epoch in product(listed(SCHEDULERS), EPOCHS.values()):
        run = f"scheduler = torch.optim.lr_scheduler.{call}\nfor epoch in range(5):\n    {epoch}\n"
        yield Case(name_of(call), OPTIMIZER + run)
        yield Case(name_of(call), OPTIMIZER + "for stage in range(2):\n    " + run.replace("\n", "\n    "))
    plateau = "scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, 'min', 0.5, 1, False, 0.1)\n"
    run = f"for loss in (3, 2, 1.9, 1.9, 1.9, 1.9):\n    scheduler.step(loss)\n    {READ}"
    yield Case("ReduceLROnPlateau", OPTIMIZER + plateau + run)
