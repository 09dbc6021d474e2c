"""The functions of `torch.nn.functional`, the layers and the losses: their outputs and their gradients."""

from collections.abc import Iterator
from itertools import product

from calls.operands import Case, leaf, variable
from calls.tensors import listed, name_of

SHAPES = ((4,), (3, 4), (2, 4, 4), (2, 4, 3, 4), (1, 4, 2, 2, 4))
FUNCTIONS = """
    relu(x); relu6(x); elu(x); elu(x, 0.5); selu(x); leaky_relu(x, 0.2); softplus(x); softplus(x, 2, 1); softsign(x);
    softshrink(x); hardshrink(x); hardtanh(x, -2, 2); tanhshrink(x); threshold(x, 0.5, 2); logsigmoid(x); glu(x);
    softmax(x); softmax(x, 0); log_softmax(x); softmin(x); softmin(x, 1); sigmoid(x); tanh(x); gelu(x); rrelu(x);
    normalize(x); normalize(x, 1, 0); dropout(x, 1.0); dropout(x, 0.5, False); dropout2d(x, 1.0);
    alpha_dropout(x, 0.0); pad(x, (1, 2)); pad(x, (1, 1), "reflect"); pad(x, (1, 1, 1, 1), "replicate");
    pad(x, (1, 2), "circular"); pad(x, (1, 2, 0, 1), "circular"); pad(x, (-1, 1), value=2); avg_pool1d(x, 2, 2, 1);
    avg_pool2d(x, 2, 2, 1); avg_pool2d(x, 2, ceil_mode=True); avg_pool3d(x, 2, 2, 1); max_pool1d(x, 3, 2, 1);
    max_pool2d(x, 2, ceil_mode=True); max_pool2d(x, 2, 2, 1, ceil_mode=True); adaptive_avg_pool2d(x, 2);
    adaptive_max_pool1d(x, 3); lp_pool2d(x, 2, 2); upsample(x, scale_factor=2); upsample(x, size=6);
    upsample(x, scale_factor=2, mode="bilinear"); upsample(x, size=7, mode="linear");
    upsample_bilinear(x, scale_factor=2); upsample_nearest(x, scale_factor=2); interpolate(x, scale_factor=1.7);
    interpolate(x, scale_factor=0.7, mode="bilinear"); interpolate(x, size=5, mode="area");
    interpolate(x, size=5, mode="bicubic"); pixel_shuffle(x, 2); cosine_similarity(x, x + 1);
    pairwise_distance(x, x * 2); pairwise_distance(x, x * 2, 1); linear(x, x); local_response_norm(x, 2);
    layer_norm(x, (4,)); group_norm(x, 2); unfold(x, 2); instance_norm(x)
"""
LAYERS = """
    Linear(4, 2); Linear(4, 2, False); Conv1d(4, 2, 2); Conv1d(4, 4, 2, 2, 1, 1, 2); Conv2d(4, 2, 2, padding=1);
    Conv2d(4, 2, (1, 2), dilation=2); Conv2d(4, 2, 3, padding=2, padding_mode="circular"); Conv3d(4, 2, 2);
    ConvTranspose1d(4, 2, 2, 2); ConvTranspose2d(4, 2, 3, 2, 1, 1); BatchNorm1d(4); BatchNorm2d(4); BatchNorm3d(4);
    BatchNorm1d(4, 1e-3, 0.5, False); InstanceNorm1d(4); InstanceNorm2d(4, affine=True); LayerNorm(4);
    GroupNorm(2, 4); PReLU(); PReLU(4); Softmax(); LogSoftmax(); Softmax2d(); Softmin(); Threshold(1, 0);
    Hardtanh(min_value=-2); AvgPool1d(2, 2, 1); AvgPool2d(2, 2, 1); AvgPool3d(2, 2, 1); MaxPool1d(2);
    MaxPool2d(2, padding=1); LPPool1d(2, 2); AdaptiveAvgPool1d(3); ZeroPad2d(1); ReflectionPad1d(1);
    ReplicationPad2d(1); ConstantPad2d(1, 2.0); Upsample(scale_factor=2); Upsample(scale_factor=1.7);
    Upsample(scale_factor=2, mode="bilinear"); UpsamplingBilinear2d(scale_factor=2); UpsamplingNearest2d(size=(6, 8));
    CrossMapLRN2d(3); Dropout(0.0); RNNCell(4, 2); GRUCell(4, 2)
"""
RECURRENT_SETTINGS = (
    "; , 2; , bias=False; , bias=0; , batch_first=True; , batch_first=1; , bidirectional=None; , 2, dropout=0"
)
# Each with what its input and its target hold.
PAIRED_LOSSES = {
    "mse_loss MSELoss": ("float", "float"),
    "l1_loss L1Loss": ("float", "float"),
    "smooth_l1_loss SmoothL1Loss": ("float", "float"),
    "kl_div KLDivLoss": ("float", "chance"),
    "binary_cross_entropy BCELoss": ("chance", "chance"),
    "binary_cross_entropy_with_logits BCEWithLogitsLoss": ("float", "chance"),
    "soft_margin_loss SoftMarginLoss": ("float", "sign"),
    "hinge_embedding_loss HingeEmbeddingLoss": ("float", "sign"),
    "multilabel_soft_margin_loss MultiLabelSoftMarginLoss": ("float", "chance"),
    "poisson_nll_loss PoissonNLLLoss": ("float", "chance"),
    "nll_loss NLLLoss": ("float", "index"),
    "cross_entropy CrossEntropyLoss": ("float", "index"),
    "multi_margin_loss MultiMarginLoss": ("float", "index"),
    "multilabel_margin_loss MultiLabelMarginLoss": ("float", "index"),
}
PAIRED_SHAPES = (((3, 2), (3, 2)), ((3, 1), (3,)), ((3,), (3, 1)), ((3, 2), (3,)), ((3, 2), (6,)), ((2,), (1,)))
COMPARING_LOSSES = ("margin_ranking_loss MarginRankingLoss", "cosine_embedding_loss CosineEmbeddingLoss")
REDUCTIONS = ("", "size_average=False", "reduce=False", 'reduction="sum"')
BOTH = "result = out, gradient(out, x)"


def cases() -> Iterator[Case]:
    for call, shape in product(listed(FUNCTIONS), SHAPES):
        yield Case(f"F.{name_of(call)}", f"x = {leaf('float', shape)}\nout = F.{call}\n{BOTH}")
    for call, shape, mode in product(listed(LAYERS), SHAPES, ("train", "eval")):
        setup = f"x = {leaf('float', shape)}\nlayer = nn.{call}\nfill(layer)\nlayer.{mode}()\n"
        yield Case(f"nn.{name_of(call)}", f"{setup}out = layer(x)\n{BOTH}")
    yield from _recurrent()
    yield from _embeddings()
    yield from _losses()


def _recurrent() -> Iterator[Case]:
    x = f"x = {leaf('float', (3, 2, 4))}\n"
    for name, settings in product(("RNN", "GRU", "LSTM"), listed(RECURRENT_SETTINGS)):
        yield Case(f"nn.{name}", f"{x}layer = nn.{name}(4, 2{settings})\nfill(layer)\nout = layer(x)[0]\n{BOTH}")
    for lengths in ("[3, 2]", "np.array([3, 2])", "torch.LongTensor([3, 1])"):
        packed = f"packed = nn.utils.rnn.pack_padded_sequence(x, {lengths})\n"
        yield Case("pack_padded_sequence", f"{x}{packed}result = nn.utils.rnn.pad_packed_sequence(packed)")
    for name, shape in product(("RNNCell", "GRUCell"), ((3, 2), (1, 3, 2), (1, 2))):
        setup = f"x = {leaf('float', (3, 4))}\ncell = nn.{name}(4, 2)\nfill(cell)\n"
        yield Case(f"nn.{name}", f"{setup}out = cell(x, {variable('float', shape)})\n{BOTH}")


def _embeddings() -> Iterator[Case]:
    settings = "; , 0; , -1; , padding_idx=-1; , max_norm=0.3; , scale_grad_by_freq=True"
    for name, more, shape in product(("Embedding", "EmbeddingBag"), listed(settings), ((3,), (2, 2))):
        setup = f"layer = nn.{name}(2, 3{more})\nfill(layer)\nout = layer({variable('index', shape)})\n"
        yield Case(f"nn.{name}", f"{setup}result = out, gradient(out, layer.weight)")


def _ways(names: str, tensors: str) -> Iterator[tuple[str, str]]:
    function, layer = names.split()
    for reduction in REDUCTIONS:
        yield f"F.{function}", f"out = F.{function}({', '.join(filter(None, (tensors, reduction)))})\n{BOTH}"
        yield f"F.{function}", f"criterion = nn.{layer}({reduction})\nout = criterion({tensors})\n{BOTH}"


def _losses() -> Iterator[Case]:
    for (names, (inputs, targets)), (shape, target_shape) in product(PAIRED_LOSSES.items(), PAIRED_SHAPES):
        for make in (variable, leaf) if targets == "float" else (variable,):
            setup = f"x = {leaf(inputs, shape)}\ny = {make(targets, target_shape, start=5)}\n"
            yield from (Case(kind, setup + code) for kind, code in _ways(names, "x, y"))
    for names, shape, target_shape in product(COMPARING_LOSSES, ((3,), (3, 1), (3, 2)), ((3,), (3, 1))):
        setup = f"x = {leaf('float', shape)}\nz = {variable('float', shape, 7)}\ny = {variable('sign', target_shape)}\n"
        yield from (Case(kind, setup + code) for kind, code in _ways(names, "x, z, y"))
    setup = f"x = {leaf('float', (3, 2))}\ny = {variable('float', (3, 2), 5)}\nz = {variable('float', (3, 2), 9)}\n"
    yield from (Case(kind, setup + code) for kind, code in _ways("triplet_margin_loss TripletMarginLoss", "x, y, z"))
