"""Recurrent layers, which looked their weights up by name at every call, and packed sequences of two fields."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import torch

from torch_migrate.legacy.dispatch import Inputs
from torch_migrate.legacy.nn.module import Module
from torch_migrate.legacy.nn.weighted_layers import parameter
from torch_migrate.legacy.ops.shapes import cat, stack
from torch_migrate.legacy.values import Variable

_GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


class PackedSequence(NamedTuple):
    data: Any
    batch_sizes: list[int]


def pack_padded_sequence(input: Any, lengths: Any, batch_first: bool = False) -> PackedSequence:
    lengths = list(lengths)
    if lengths[-1] <= 0:
        raise ValueError("length of all samples has to be greater than 0")
    steps = input.transpose(0, 1) if batch_first else input
    if len(lengths) != steps.size(1):
        raise ValueError("lengths array has incorrect size")
    if any(first < second for first, second in itertools.pairwise(lengths)):
        raise ValueError("lengths array has to be sorted in decreasing order")
    counts = [sum(1 for length in lengths if length > step) for step in range(lengths[0])]
    return PackedSequence(cat([steps[step, :count] for step, count in enumerate(counts)]), counts)


def pad_packed_sequence(sequence: Any, batch_first: bool = False, padding_value: float = 0.0) -> tuple[Any, list[int]]:
    data, counts = sequence
    steps = []
    for end, count in zip(itertools.accumulate(counts), counts, strict=True):
        parts = [data[end - count : end]]
        if count < counts[0]:
            parts.append(Variable(data.data.new(counts[0] - count, *data.size()[1:]).fill_(padding_value)))
        steps.append(cat(parts))
    padded = stack(steps)
    lengths = [sum(count > sample for count in counts) for sample in range(counts[0])]
    return padded.transpose(0, 1) if batch_first else padded, lengths


def _unwrapped(*values: Any) -> tuple[Inputs, Any]:
    inputs = Inputs(variables=True)
    raws = inputs.unwrap(values)
    inputs.refuse_mix("forward")
    return inputs, raws


class _Recurrent(Module):
    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.hidden_size)
        for weight in self.parameters():
            weight.data.uniform_(-bound, bound)

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class RNNBase(_Recurrent):
    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0,
        bidirectional: bool = False,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size, self.num_layers = mode, input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout, self.bidirectional = bias, batch_first, dropout, bidirectional
        self.dropout_state: dict[str, Any] = {}
        self._all_weights = []
        rows, suffixes = _GATES[mode] * hidden_size, ["", "_reverse"][: 1 + bool(bidirectional)]
        for depth, suffix in itertools.product(range(num_layers), suffixes):
            width = hidden_size * len(suffixes) if depth else input_size
            shapes = {
                "weight_ih": (rows, width),
                "weight_hh": (rows, hidden_size),
                "bias_ih": (rows,),
                "bias_hh": (rows,),
            }
            named = {f"{name}_l{depth}{suffix}": shape for name, shape in shapes.items() if bias or len(shape) == 2}
            for name, shape in named.items():
                setattr(self, name, parameter(*shape))
            self._all_weights.append(list(named))
        self.reset_parameters()

    def flatten_parameters(self) -> None:
        """It only saved cuDNN a copy."""

    @property
    def all_weights(self) -> list[list[Any]]:
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def forward(self, input: Any, hx: Any = None) -> Any:
        input, counts = input if isinstance(input, PackedSequence) else (input, None)
        if input.dim() != (2 if counts else 3) or input.size(-1) != self.input_size:
            raise RuntimeError(f"input of size {tuple(input.size())} does not fit input_size {self.input_size}")
        batch_axis = 0 if self.batch_first else 1
        batch = counts[0] if counts else input.size(batch_axis)
        shape, paired = (len(self._all_weights), batch, self.hidden_size), self.mode == "LSTM"
        if hx is None:
            hx = Variable(input.data.new(*shape).zero_())
            hx = (hx, hx) if paired else hx
        states = (hx[0], hx[1]) if paired else (hx,)
        for state in states:
            if tuple(state.size()) != shape:
                raise RuntimeError(f"Expected hidden size {shape}, got {tuple(state.size())}")
        inputs, (steps, starts, weights) = _unwrapped(input, states, list(itertools.chain(*self.all_weights)))
        # cuDNN runs backward only in training mode, so stay in it and turn the dropout off.
        dropout = float(self.dropout) if self.training else 0.0
        options = (weights, bool(self.bias), self.num_layers, dropout, not inputs.volatile, bool(self.bidirectional))
        starts = [start.contiguous() for start in starts]
        head = (steps, torch.tensor(counts)) if counts else (steps,)
        tail = () if counts else (bool(self.batch_first),)
        native = getattr(torch, self.mode.lower())
        output, *ends = inputs.run(native, *head, starts if paired else starts[0], *options, *tail)
        if self.batch_first and not counts:  # It was laid out by time step, and then transposed.
            output = inputs.wrap(output.transpose(0, 1).clone(memory_format=torch.contiguous_format)).transpose(0, 1)
        else:
            output = inputs.wrap(output.clone())
        final = inputs.wrap(tuple(ends))
        return PackedSequence(output, counts) if counts else output, final if paired else final[0]


class RNN(RNNBase):
    def __init__(self, *args: Any, nonlinearity: str = "tanh", **named: Any) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"Unknown nonlinearity {nonlinearity!r}")
        super().__init__("RNN_" + nonlinearity.upper(), *args, **named)


class LSTM(RNNBase):
    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__("LSTM", *args, **named)


class GRU(RNNBase):
    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__("GRU", *args, **named)


class RNNCellBase(_Recurrent):
    def _create(self, input_size: int, hidden_size: int, bias: bool) -> None:
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = _GATES[self._mode] * hidden_size
        self.weight_ih, self.weight_hh = parameter(rows, input_size), parameter(rows, hidden_size)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, parameter(rows) if bias else None)
        self.reset_parameters()

    def forward(self, input: Any, hx: Any) -> Any:
        """In plain arithmetic, as then: a state of one row is broadcast over the batch."""
        weights = (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        inputs, raws = _unwrapped(input, tuple(hx) if self._mode == "LSTM" else hx, *weights)
        return inputs.wrap(inputs.run(self._step, *raws))

    def _step(self, input: Any, state: Any, w_ih: Any, w_hh: Any, b_ih: Any, b_hh: Any) -> Any:
        hidden = state[0] if self._mode == "LSTM" else state
        new, kept = torch.nn.functional.linear(input, w_ih, b_ih), torch.nn.functional.linear(hidden, w_hh, b_hh)
        if self._mode == "LSTM":
            admit, forget, candidate, emit = (new + kept).chunk(4, 1)
            cell = forget.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
            return emit.sigmoid() * cell.tanh(), cell
        if self._mode == "GRU":
            reset, update, _ = (new + kept).sigmoid().chunk(3, 1)
            candidate = (new.chunk(3, 1)[2] + reset * kept.chunk(3, 1)[2]).tanh()
            return candidate + update * (hidden - candidate)
        return (new + kept).tanh() if self._mode == "RNN_TANH" else (new + kept).relu()


class RNNCell(RNNCellBase):
    def __init__(self, input_size: int, hidden_size: int, bias: bool = True, nonlinearity: str = "tanh") -> None:
        super().__init__()
        self.nonlinearity = nonlinearity
        self._create(input_size, hidden_size, bias)

    @property
    def _mode(self) -> str:
        return "RNN_" + self.nonlinearity.upper()


class LSTMCell(RNNCellBase):
    _mode = "LSTM"

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True) -> None:
        super().__init__()
        self._create(input_size, hidden_size, bias)


class GRUCell(RNNCellBase):
    _mode = "GRU"

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True) -> None:
        super().__init__()
        self._create(input_size, hidden_size, bias)


LAYERS: dict[str, Any] = {
    cls.__name__: cls for cls in (RNNBase, RNN, LSTM, GRU, RNNCellBase, RNNCell, LSTMCell, GRUCell)
}
