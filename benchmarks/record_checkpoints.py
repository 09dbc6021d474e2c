"""Save every layer, loss, optimizer and scheduler with a real old release, and record what each then gives.

    OLD_PYTHON benchmarks/record_checkpoints.py

It runs on Python 3.6, and writes fixtures/checkpoints/releases/VERSION.pt and VERSION.json. The source and the path
that torch would embed for each class are replaced by placeholders.
"""

import inspect
import io
import json
import sys
import tempfile
import warnings
from pathlib import Path

import torch

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "checkpoints"
sys.path.insert(0, str(FIXTURES))
sys.dont_write_bytecode = True

import trials  # noqa: E402


def placeholder(cls):
    """Only the header, which says what a user's class derives from."""
    return "class {}({}): pass\n".format(cls.__name__, ", ".join(base.__name__ for base in cls.__bases__))


def saved(value):
    with tempfile.TemporaryFile() as file:
        torch.save(value, file)
        file.seek(0)
        return io.BytesIO(file.read())


def layer(made, inputs):
    module = eval(made, vars(trials))
    for index, parameter in enumerate(trials.sorted_parameters(module)):
        parameter.data.copy_(trials.wave(*parameter.size(), phase=index) * 0.7)
    trials.try_layer(module, inputs)  # So that it has running statistics, and whatever else a pass leaves behind.
    for parameter in module.parameters():
        parameter.grad = None
    return module


def optimizer(made):
    model = trials.model_for(made)
    instance = trials.optimizer_for(made, model)
    trials.try_optimizer(model, instance)
    return model, instance


def scheduler(made):
    _, instance = optimizer("SGD(0.1,momentum=0.9)")
    schedule = trials.scheduler_for(made, instance)
    trials.try_scheduler(instance, schedule, steps=3)
    return instance, schedule


def cases():
    """For each: its name, what makes it, what is saved of that, and what is done with it afterwards."""
    for made, inputs in trials.LAYERS:
        yield made, lambda m=made, i=inputs: layer(m, i), lambda it: it, lambda it, i=inputs: trials.try_layer(it, i)
    for made in trials.OPTIMIZERS:
        for prefix, keep in [("optim.", tuple), ("optim_state.", lambda it: (it[0], it[1].state_dict()))]:
            yield prefix + made, lambda m=made: optimizer(m), keep, lambda it: trials.try_optimizer(*it)
    for made in trials.SCHEDULERS:
        for prefix, keep in [("lr.", tuple), ("lr_state.", lambda it: (it[0].state_dict(), it[1].state_dict()))]:
            yield prefix + made, lambda m=made: scheduler(m), keep, lambda it: trials.try_scheduler(*it)


def public_classes():
    groups = [(torch.nn, torch.nn.Module), (torch.nn.parallel, torch.nn.Module), (torch.optim, torch.optim.Optimizer)]
    found = {
        name
        for package, base in groups
        for name, cls in vars(package).items()
        if isinstance(cls, type) and issubclass(cls, base)
    }
    schedulers = vars(torch.optim.lr_scheduler).items()
    found |= {name for name, cls in schedulers if isinstance(cls, type) and cls.__module__.endswith("lr_scheduler")}
    return sorted(name for name in found if not name.startswith("_"))


def main():
    warnings.simplefilter("ignore")
    inspect.getsource, inspect.getsourcefile = placeholder, lambda cls: "placeholder.py"
    inspect.getsourcelines = lambda cls: ([placeholder(cls)], 1)
    kept, results = {}, {}
    for name, make, keep, try_it in cases():
        try:
            torch.manual_seed(0)
            value = keep(make())
            saved(value)
            torch.manual_seed(0)
            results[name] = try_it(make())  # A twin, since trying changes it.
            kept[name] = value
        except Exception as error:
            print(f"left out {name}: {type(error).__name__}: {error}".splitlines()[0][:150])
    stem = FIXTURES / "releases" / ".".join(torch.__version__.split("+")[0].split(".")[:3])
    stem.parent.mkdir(exist_ok=True)
    Path(f"{stem}.pt").write_bytes(saved(kept).getvalue())
    lines = [f"{json.dumps(name)}: {json.dumps(result, separators=(',', ':'))}" for name, result in results.items()]
    classes = json.dumps(public_classes())
    Path(f"{stem}.json").write_text(f'{{"classes": {classes}, "results": {{\n' + ",\n".join(lines) + "\n}}\n")


if __name__ == "__main__":
    main()
