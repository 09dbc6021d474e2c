"""Tensor methods, operators, indexing and the functions of `torch` itself."""

from collections.abc import Iterator
from itertools import product

from calls.operands import Case, leaf, tensor, variable

DTYPES = ("float", "long", "byte", "mask")
UNARY = """
    abs ceil cos exp floor frac log1p neg nonzero reciprocal round rsqrt sigmoid sign sqrt squeeze t tanh trace tril
    triu trunc diag any all numpy tolist unique argmax argmin
"""
REDUCTIONS = "sum mean prod std var norm max min median mode cumsum cumprod sort argmax logsumexp squeeze unsqueeze"
REDUCTION_ARGUMENTS = ("", "0", "-1", "1, True", "1, False", "1, True, False", "dim=1", "1, keepdim=True")
OPERATORS = "+ - * / // % ** & | ^ < >= =="
BINARY = "add sub mul div fmod remainder pow max min eq lt dot dist atan2 mm matmul copy_ add_ mul_ div_ fill_ type_as"
OTHER_METHODS = """
    clamp(0, 2); clamp(-0.5, 2.5); clamp(min=0.5); clamp_(max=2.5); topk(2); topk(1, 0, False); kthvalue(2); chunk(2);
    chunk(2, 1); split(2, 1); split(split_size=1); repeat(2, 1); expand(2, 2, 3); view(-1); t().view(-1);
    narrow(1, 1, 2); select(1, 0); unfold(1, 2, 1); permute(1, 0); transpose(0, 1); renorm(2, 0, 1); norm(1);
    norm(2, 1); norm(2, 1, True); histc(3); lerp(x, 0.5); cross(x); new(2).zero_(); new([1, 2]); resize_(4);
    resize_(3, 2); masked_fill_(x > 0, 2.5); masked_select(x > 0); add(2, x); addcmul(2, x, x); addcdiv(2, x, x);
    sub_(2, x.clone()); std(unbiased=False); sort(1, True); sort(descending=True); diag(1); tril(-1); flatten();
    flip(0); roll(1); bincount(); argsort()
"""
FUNCTIONS = """
    cat([x, x]); cat((x, x), 1); cat(x); cat(x, 0); cat(y for y in (x, x)); cat([x, x.new()]); cat([x, x.new()], 1);
    stack([x, x], 1); stack(x); stack(y for y in (x, x)); unbind(x); where(x > 0, x, -x); std(x, 1, True);
    var(x, 1, True); mean(x, 1, True); max(x, 1, True); numel(x); equal(x, x); zeros_like(x); ger(x[0], x[1]);
    full_like(x, 0.5); sum(x, 1, True); mm(x, x.t()); addmm(x.mm(x.t()), x, x.t());
    addmm(2, x.mm(x.t()), 3, x, x.t()); meshgrid(x[0], x[1]); tensor(x); as_tensor(x); einsum("ij,ij->i", (x, x));
    nonzero(x); isnan(x); rot90(x, 1, (0, 1))
"""
FACTORIES = """
    arange(0, 4); arange(4); arange(0, 1, 0.1); arange(0, 1, 0.25); arange(0, 1, 0.3); arange(5, 0, -2); range(0, 3);
    range(0, 1, 0.5); linspace(0, 1, 4); linspace(0, 1).sum(); logspace(0, 1, 3); eye(2, 3); zeros(2, 0).size();
    full((2,), 1) / 2; full((2,), 1).mean(); full((2,), True) + 1; Tensor([1, 2]); Tensor(np.ones(2));
    LongTensor([1.5]); FloatTensor(np.ones(2)); LongTensor(np.ones(2, "int32")); tensor([True, False]) * 2;
    tensor([True]) + torch.tensor([True]); zeros(2.0); ones(np.int64(2)); randperm(3).sum();
    randint(0, 1, (2,)).mean(); ByteTensor([255]) + 1; ByteTensor([-1]); from_numpy(np.array([1, 0], "uint8"));
    from_numpy(np.array([True])) + 1; hann_window(4)
"""
ALGEBRA = """
    inverse(a); potrf(a); potrf(a, False); potri(torch.potrf(a)); potrs(b, torch.potrf(a)); gesv(b, a)[0];
    gels(b, a)[0]; trtrs(b, a)[0]; symeig(a)[0]; svd(a)[1]; qr(a)[1].abs(); eig(a)[0].sum(); cholesky(a);
    solve(b, a)[0]; det(a); lstsq(b, a)[0]; triangular_solve(b, a)[0]; cholesky_solve(b, torch.cholesky(a));
    matrix_rank(a); pinverse(a)
"""
INDICES = (
    "0; -1; 0, 1; :, 0; 1:; ..., 0; None; [1, 0]; x > 0; [0, 1], [1, 2]; :, 1:1; ::2; np.array([1, 0]); np.int64(1)"
)


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(";")]


def name_of(call: str) -> str:
    return call.partition("(")[0]


def cases() -> Iterator[Case]:
    for make, dtype in product((tensor, variable), DTYPES):
        setup = f"x = {make(dtype, (2, 3))}\n"
        for family in (_methods, _operators, _indexing):
            yield from (Case(f"{name} of {dtype}", setup + code) for name, code in family(make, dtype))
    yield from _gradients()
    for call in listed(FACTORIES):
        yield Case(f"torch.{name_of(call)}", f"result = torch.{call}")
    for call, make, shape in product(listed(ALGEBRA), (tensor, variable), ((2,), (2, 3))):
        matrix = "torch.FloatTensor([[4, 1], [1, 3]])"
        setup = f"a = {matrix if make is tensor else f'Variable({matrix})'}\nb = {make('float', shape)}\n"
        yield Case(f"torch.{name_of(call)}", f"{setup}result = torch.{call}")


def _methods(make, dtype: str) -> Iterator[tuple[str, str]]:
    for name in UNARY.split():
        yield name, f"result = x.{name}()"
        yield name, f"result = x[0].{name}()"
    for name, arguments in product(REDUCTIONS.split(), REDUCTION_ARGUMENTS):
        yield name, f"result = x.{name}({arguments})"
    for call in listed(OTHER_METHODS):
        yield name_of(call), f"result = x.{call}"
    for call in listed(FUNCTIONS):
        yield f"torch.{name_of(call)}", f"result = torch.{call}"


def _operators(make, dtype: str) -> Iterator[tuple[str, str]]:
    others = [make(dtype, shape, start=3) for shape in ((2, 3), (3,), (6,))] + ["2", "1.5"]
    for operator, other in product(OPERATORS.split(), others):
        yield operator, f"y = {other}\nresult = x {operator} y"
    for operator, number in product(OPERATORS.split(), ("1", "2.5")):
        yield operator, f"result = {number} {operator} x"
    for operator, other in product("+-*/", others):
        yield f"{operator}=", f"y = {other}\nx {operator}= y\nresult = x"
    for name, other in product(BINARY.split(), others):
        yield name, f"y = {other}\nresult = x.{name}(y)"
    for operator in "-~":
        yield f"unary {operator}", f"result = {operator}x"


def _indexing(make, dtype: str) -> Iterator[tuple[str, str]]:
    for index in listed(INDICES):
        yield "indexing", f"result = x[{index}]"
        yield "assignment", f"x[{index}] = 1\nresult = x"
    for index_dtype, shape in product(("index", "byte"), ((2,), (2, 1), (2, 3), (6,))):
        setup = f"i = {make(index_dtype, shape)}\n"
        yield "indexing", f"{setup}result = x[i]"
        yield "assignment", f"{setup}x[i] = 0\nresult = x"
        for call in listed("index_select(0, i); gather(1, i); take(i); masked_select(i); masked_fill_(i, 0)"):
            yield name_of(call), f"{setup}result = x.{call}"
        for call in listed("scatter_(1, i, 1); index_fill_(0, i, 1); index_add_(0, i, x.clone())"):
            yield name_of(call), f"{setup}result = x.{call}"
    for shape in ((3,), (1, 3), (3, 1), (1,)):
        yield "assignment", f"x[0] = {make(dtype, shape)}\nresult = x"


def _gradients() -> Iterator[Case]:
    calls = [f"{name}()" for name in UNARY.split()] + [f"{name}(1)" for name in REDUCTIONS.split()]
    for call in calls + listed(OTHER_METHODS):
        code = f"x = {leaf('chance', (2, 3))}\nout = x.{call}\nresult = gradient(out, x)"
        yield Case(f"gradient of {name_of(call)}", code)
