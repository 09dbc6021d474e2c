"""What counts as a difference, and what each way of ending is called."""

import pytest

from torch_migrate.verify.model import Result, Settings, Tolerance

TRAINING = """
model = nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range({steps}):
    optimizer.zero_grad()
    model(torch.randn(3, 2)).pow(2).mean().backward()
    optimizer.step()
"""
OLD = {"release": (0, 3)}


def test_variables_on_one_side_only_are_no_difference(check):
    verdict = check("x = torch.ones(2)\nold = 1", "device = 'cpu'\nx = torch.ones(2, device=device)")
    assert (verdict.result, verdict.devices[0].compared) == (Result.EQUIVALENT, {"variable": 1})


@pytest.mark.parametrize("code", ["def f(x):\n    return x + 1", "results = []\nbest = None"])
def test_a_run_that_compared_nothing_is_not_equivalent(check, code):
    verdict = check(code)
    assert (verdict.result, verdict.exit_status) == (Result.UNKNOWN, 2)
    assert "nothing was compared" in verdict.devices[0].reason


def test_the_printed_form_of_a_tensor_does_not_count_but_its_numbers_do(check):
    before = "v = torch.autograd.Variable(torch.ones(2, 2))\nprint(v, v.sum(), [v.data > 0], nn.Softmax())"
    after = "v = torch.ones(2, 2)\nprint(v, v.sum(), [v > {}], nn.Softmax(dim=1))"
    assert check(before, after.format(0), **OLD).result is Result.EQUIVALENT
    assert check(before, after.format(1), **OLD).divergence.what == "output"


@pytest.mark.parametrize(
    "form", ["print({})", "print([{}])", "print((0, {}))", "print(dict(n={}))", "print('%s' % {})", "log = [str({})]"]
)
def test_a_printed_number_may_not_become_a_tensor(check, form):
    number, variable = (form.format(f"{x}.sum()") for x in ("torch.ones(2)", "torch.autograd.Variable(torch.ones(2))"))
    item = form.format("torch.ones(2).sum().item()")
    assert check(number, **OLD).divergence.mismatch.reason == "a number became a tensor"
    for before, after in ((number, item), (variable, number), (variable, item)):
        assert check(before, after, **OLD).result is Result.EQUIVALENT


def test_a_fractional_arange_has_its_old_length(check):
    code = "print(len(torch.arange(0, {}, 0.1)))"
    mismatch = check(code.format(1), **OLD).divergence.mismatch
    assert (mismatch.before, mismatch.after) == ("11", "10")
    assert check(code.format(1), code.format(1.05), **OLD).result is Result.EQUIVALENT


@pytest.mark.parametrize(("target", "result"), [(0, Result.DIFFERS), (-1, Result.EQUIVALENT)])
def test_the_cosine_loss_counted_a_target_of_0(check, target, result):
    code = f"""
    a, b, y = (torch.autograd.Variable(torch.Tensor(x)) for x in ([[3, 4]], [[1, 0]], [{target}]))
    loss = F.cosine_embedding_loss(a, b, y)
    """
    assert check(code, **OLD).result is result


def test_after_a_difference_in_text_it_says_whether_the_losses_agree(check):
    code = "print({})" + TRAINING.format(steps=3)
    cpu = check(code.format(1), code.format(2)).devices[0]
    assert (cpu.divergence.what, cpu.losses_agree, cpu.notes) == ("output", True, ["the losses agree (3 compared)"])
    cpu = check(code.format(1), code.format(2).replace("0.1", "0.2")).devices[0]
    assert (cpu.losses_agree, cpu.notes) == (False, ["the losses differ too, from step 2"])
    assert check("print(1)", "print(2)").devices[0].losses_agree is None


def test_a_missing_line(check):
    found = check("print(1)\nprint(2)", "print(1)").divergence
    assert (found.mismatch.reason, found.before.line, found.after) == ("only before has it", 3, None)


def test_a_missing_step(check):
    found = check(TRAINING.format(steps=3), TRAINING.format(steps=2)).divergence
    assert (found.what, found.step, found.mismatch.reason) == ("loss", 3, "only before has it")


def test_what_a_subprocess_prints_is_compared(check):
    assert check("import os\nos.system('echo 1')", "import os\nos.system('echo 2')").divergence.what == "output"


def test_timings_paths_and_progress_bars_do_not_count(check):
    code = """
    import os, sys, time, tqdm
    start = time.time()
    for _ in tqdm.trange(3, file=sys.stdout, mininterval=0):
        time.sleep({})
    tqdm.tqdm.write('kept')
    print(time.time() - start, os.getcwd(), __file__)
    """
    verdict = check(code.format(0), code.format(0.05))
    assert (verdict.result, verdict.devices[0].compared["output"]) == (Result.EQUIVALENT, 2)


def test_renamed_parameters_are_paired_by_their_place_in_the_optimizer(check):
    before = TRAINING.format(steps=1)
    after = before.replace("model", "net")
    assert check(before, after).devices[0].compared["parameter"] == 2
    assert check(before, after.replace("0.1", "0.2")).divergence.name == "model.weight"


def test_gradients_inside_functions_and_objects(check):
    code = """
    class Agent:
        def __init__(self):
            self.net = nn.Linear(2, 1)
    def main():
        agent = Agent()
        out = agent.net(torch.ones(1, 2))
        (out + out{}).sum().backward()
    main()
    """
    assert check(code.format(""), code.format(".detach()")).divergence.name == "agent.net.weight in main()"


def test_steps_ends_a_run_that_would_not(check):
    cpu = check(TRAINING.format(steps=10**9), steps=4).devices[0]
    assert (cpu.result, len(cpu.losses_after), cpu.compared["parameter"]) == (Result.EQUIVALENT, 4, 8)


def test_variables_survive_a_clean_exit(check):
    assert check("x = 1\nraise SystemExit", "x = 2\nraise SystemExit").divergence.name == "x"


def test_repaired_comes_with_the_old_error(check):
    code = "print(F.cross_entropy(torch.ones(2, 3), torch.IntTensor([0, 1]){}))"
    verdict = check(code.format(""), code.format(".long()"))
    [failure] = verdict.devices[0].failures
    assert (verdict.result, verdict.exit_status) == (Result.REPAIRED, 2)
    assert (failure.side, failure.place.line) == ("before", 2)
    assert "Long" in failure.message


def test_a_difference_before_the_old_crash_is_not_a_repair(check):
    assert check("print(1)\n1 / 0", "print(2)").result is Result.DIFFERS


@pytest.mark.parametrize("after", ["x = 1 / 0", "x = (", "raise SystemExit(3)"])
def test_a_new_crash_differs(check, after):
    verdict = check("x = 1", after)
    assert (verdict.result, verdict.devices[0].failures[0].place.line) == (Result.DIFFERS, 2)


def test_two_crashes_prove_nothing(check):
    assert check("print(1)\nimport a_missing_module").result is Result.UNKNOWN


def test_a_program_that_differs_from_itself(check):
    verdict = check("x = np.random.default_rng().random(5)")
    assert verdict.result is Result.UNKNOWN
    assert "two runs of before differ" in verdict.devices[0].reason


def test_what_is_not_modelled_is_not_a_repair(check):
    verdict = check("from torch_migrate.legacy import NotModelled\nraise NotModelled('lua')", "x = 1", **OLD)
    assert verdict.result is Result.UNKNOWN
    assert "do not model: lua" in verdict.devices[0].failures[0].message


def test_batch_norm_and_adam_are_held_equal_unless_exact(check):
    assert check("norm = nn.BatchNorm1d(3)", **OLD).result is Result.EQUIVALENT
    assert check("norm = nn.BatchNorm1d(3)", exact=True, **OLD).divergence.name == "norm.weight"
    adam = """
    w = nn.Parameter(torch.ones(2))
    optimizer = torch.optim.Adam([w], lr=0.1, eps=0.01)
    w.sum().backward()
    optimizer.step()
    """
    assert check(adam, **OLD).result is Result.EQUIVALENT
    assert check(adam, exact=True, **OLD).divergence.what == "parameter"


def test_folders_with_arguments_data_and_a_package(verifier, tmp_path):
    for side, factor in (("old", 2), ("new", 3)):
        (tmp_path / side / "lib").mkdir(parents=True)
        (tmp_path / side / "numbers.txt").write_text("5")
        (tmp_path / side / "lib" / "__init__.py").write_text(f"def show(x):\n    print(x * {factor})\n")
        (tmp_path / side / "main.py").write_text("import sys, lib\nlib.show(int(open(sys.argv[1]).read()))\n")
    for command in ("main.py numbers.txt", "python -m main numbers.txt"):
        verdict = verifier.runs(tmp_path / "old", tmp_path / "new", command, Settings(release=(2, 0)))
        found = verdict.divergence
        assert (found.mismatch.before, found.mismatch.after, str(found.after)) == ("10", "15", "lib/__init__.py:2")
        assert "+    print(x * 3)" in verdict.diff


def test_changes_that_never_ran_are_not_called_verified(check):
    code = "size = 3\ndef f(x):\n    return (x +\n        {0})\ndef g(x):\n    return x * {0}\n"
    verdict = check(code.format(1), code.format("1 + 0"))
    assert (verdict.result, [place.line for place in verdict.not_reached]) == (Result.UNKNOWN, [4, 7])
    verdict = check(code.format(1) + "y = f(1)", code.format("1 + 0") + "y = f(1)")
    assert (verdict.result, [place.source for place in verdict.not_reached]) == (
        Result.EQUIVALENT,
        ["return x * 1 + 0"],
    )
    assert "1 of 2 changed statements did not run" in verdict.notes[0]


def test_training_in_a_child_process_is_not_seen(check):
    code = """
    import os
    epochs = 1
    if os.fork():
        os.wait()
    else:
        torch.ones(1, requires_grad=True).backward()
    """
    assert "child process" in check(code).devices[0].reason


def test_the_default_tolerance_allows_for_drift_but_a_given_one_does_not(check):
    code = "for step in range(1, 9):\n    (torch.ones(1, requires_grad=True) * {}).backward()"
    drifting = code.format("(1 + 4e-5 * step)")
    assert check(code.format(1), drifting).result is Result.EQUIVALENT
    assert check(code.format(1), drifting, tolerance=Tolerance(rtol=1e-4)).divergence.step == 3
    assert check(code.format(1), code.format("1.0003")).divergence.step == 1


def test_what_a_loop_leaves_in_its_variable_is_no_result(check):
    loop = "total = 0\nfor name, size in {}:\n    total += size\n"
    before, after = loop.format([("weight", 2), ("count", 0)]), loop.format([("weight", 2)])
    assert check(before, after).result is Result.EQUIVALENT
    assert check(before + "name = name.upper()", after + "name = name.upper()").result is Result.DIFFERS
