import click
import pytest
import torch

from torch_migrate.verify.model import Result, VerifyError
from torch_migrate.verify.text import as_text

without_cuda = pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU is imitated only where there is none")
with_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="this machine has no CUDA device")
DEVICE = "device = torch.device('cuda' if torch.cuda.is_available() else 'cpu')\n"
WELL_PLACED = """
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils.data import DataLoader, TensorDataset
table, rnn = nn.Embedding(5, 3).to(device), nn.LSTM(3, 2).to(device)
head = nn.DataParallel(nn.Sequential(nn.BatchNorm1d(2), nn.Dropout(), nn.Linear(2, 2))).to(device)
optimizer = torch.optim.Adam([*table.parameters(), *rnn.parameters(), *head.parameters()])
data = TensorDataset(torch.randint(0, 5, (6, 4)), torch.randint(0, 2, (6,)))
for words, labels in DataLoader(data, 3, shuffle=True, pin_memory=True):
    packed = pack_padded_sequence(table(words.to(device)), [4, 3, 2], batch_first=True)
    states, lengths = pad_packed_sequence(rnn(packed)[0], batch_first=True)
    last = states[torch.arange(3), lengths - 1] * torch.tensor(2.0)
    last.register_hook(lambda gradient: gradient * torch.ones(2).to(device))
    optimizer.zero_grad()
    F.cross_entropy(head(last), labels.type(last.long().type())).backward()
    nn.utils.clip_grad_norm_(rnn.parameters(), 0.1)
    optimizer.step()
torch.save(table, 'table.pt')
print(torch.load('table.pt', weights_only=False)(words.to(device)).sum().item())
print(torch.load('table.pt', 'cpu', weights_only=False)(words).detach().numpy().shape)
"""


def test_a_well_placed_model_passes_on_both_devices(check):
    verdict = check(DEVICE + WELL_PLACED)
    assert [device.result for device in verdict.devices] == [Result.EQUIVALENT] * 2, as_text(verdict)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("x + x.new_ones(2)", "x + torch.ones(2)"),
        ("x.cpu().numpy()", "x.numpy()"),
        ("x + x.long()", "x + x.type(torch.LongTensor)"),
        ("torch.ones(2)[x.long().cpu()]", "torch.ones(2)[x.long()]"),
    ],
)
def test_placement_errors(check, right, wrong):
    verdict = check(*(f"{DEVICE}x = torch.ones(2, device=device)\ny = {code}" for code in (right, wrong)))
    cpu, gpu = verdict.devices
    assert (cpu.result, gpu.result, gpu.reason) == (Result.EQUIVALENT, Result.DIFFERS, "after mixes devices")


def test_a_placement_error_that_is_cured(check):
    code = DEVICE + "y = torch.ones(2, device=device) + torch.ones(2)"
    verdict = check(code, code + ".to(device)")
    assert (verdict.result, verdict.devices[1].result) == (Result.EQUIVALENT, Result.REPAIRED)
    assert verdict.devices[1].notes == ["after gives the numbers that before gives on the CPU"]
    left = check(code)
    assert (left.result, left.devices[1].reason) == (Result.DIFFERS, "after mixes devices, as before did")


def test_only_the_cpu(check):
    assert [device.device for device in check(DEVICE + "x = 1", device="cpu").devices] == ["cpu"]


@without_cuda
def test_the_imitation_is_named_as_such(check):
    assert "imitated; CUDA not run): equivalent" in click.unstyle(as_text(check(DEVICE + "x = 1")))


@without_cuda
def test_asking_for_cuda_without_one_is_an_error(check):
    with pytest.raises(VerifyError, match="needs a CUDA device"):
        check("x = 1", device="cuda")


@without_cuda
def test_code_for_a_gpu_only(check):
    code = "x = torch.cuda.FloatTensor([1, 2]) + torch.ones(2).cuda()"
    assert [device.result for device in check(code).devices] == [Result.NOT_RUN, Result.EQUIVALENT]
    assert check(code, device="cpu").result is Result.UNKNOWN
    assert check("x = torch.tensor([2.0, 3.0])", code).result is Result.DIFFERS


@without_cuda
def test_on_the_cpu_the_types_of_the_gpu_work_and_stay_distinct(check):
    assert check("print(torch.FloatTensor in {torch.cuda.FloatTensor})", device="cpu").result is Result.EQUIVALENT
    before = "torch.set_default_tensor_type(torch.cuda.DoubleTensor)\nx = torch.ones(2).type(torch.cuda.LongTensor) / 3"
    after = "torch.set_default_dtype(torch.double)\nx = torch.ones(2).long() / 3"
    assert check(before, after, device="cpu").result is Result.EQUIVALENT


@without_cuda
def test_a_port_that_drops_the_gpu(check):
    verdict = check("x = torch.ones(2).cuda() * 2", "x = torch.ones(2) * 2")
    assert (verdict.result, verdict.devices[0].result) == (Result.DIFFERS, Result.EQUIVALENT)


@without_cuda
def test_what_is_not_imitated_is_not_blamed_on_the_port(check):
    verdict = check(DEVICE + "x = 1", DEVICE + "x = 1\nif device.type == 'cuda':\n    torch.cuda.Stream()")
    assert verdict.result is Result.UNKNOWN, as_text(verdict)


@pytest.mark.cuda
@with_cuda
def test_cuda_is_deterministic_and_without_tf32(check):
    flags = "assert torch.are_deterministic_algorithms_enabled() and not torch.backends.cudnn.allow_tf32\n"
    [gpu] = check(DEVICE + flags + WELL_PLACED, device="cuda").devices
    assert (gpu.device, gpu.result) == ("cuda", Result.EQUIVALENT)
