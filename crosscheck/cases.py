"""A row for each op: its name, its arguments, and the same in PyTorch."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

ENDS, SIZES = 0, 1
INF, NAN = math.inf, math.nan


class Case(NamedTuple):
    op: str
    arguments: list[Any]
    peer: Callable[..., Any]


def uniform(*shape: int, low: float = -2, high: float = 2) -> Tensor:
    return torch.empty(shape, dtype=torch.float64).uniform_(low, high)


def row(*values: float) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def index(limit: int, *shape: int) -> Tensor:
    return torch.randint(limit, shape)


def gradient_of(forward: Callable[[Tensor], Tensor], x: Tensor, dy: Tensor) -> Tensor:
    """PyTorch's own backward rule, as a function that can be differentiated."""
    return torch.func.vjp(forward, x)[1](dy)[0]


def sizes_of(groups: Tensor, mode: int) -> list[int]:
    return [int(size) for size in (groups if mode == SIZES else groups.diff(prepend=groups.new_zeros(1)))]


def grouped_bias_add(x: Tensor, bias: Tensor, groups: Tensor | None, mode: int) -> Tensor:
    if groups is None:
        return x + bias[:, None]
    return torch.cat([rows + each for rows, each in zip(x.split(sizes_of(groups, mode)), bias, strict=True)])


def group_sums(dy: Tensor, groups: Tensor | None, mode: int) -> Tensor:
    return dy.sum(1) if groups is None else torch.stack([rows.sum(0) for rows in dy.split(sizes_of(groups, mode))])


def grouped_linear(x: Tensor, weights: Tensor, groups: Tensor, mode: int) -> Tensor:
    return torch.cat([F.linear(*pair) for pair in zip(x.split(sizes_of(groups, mode)), weights, strict=True)])


def reflect(x: Tensor, padding: tuple[int, ...]) -> Tensor:
    return F.pad(x, padding, mode="reflect")


def reflect_gradient(dy: Tensor, padding: tuple[int, ...]) -> Tensor:
    unpadded = F.pad(dy.detach(), [-pad for pad in padding])
    return gradient_of(lambda x: reflect(x, padding), unpadded, dy)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: bool) -> Tensor:
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):  # the others have no second derivative
        return F.scaled_dot_product_attention(q, k, v, attn_mask=mask, is_causal=causal)


def four_operators() -> list[Case]:
    unit = uniform(3, 35, low=-0.95, high=0.95)
    cases = [
        Case("asin", [unit], torch.asin),
        Case("asin_grad", [uniform(3, 35), unit], lambda dy, x: gradient_of(torch.asin, x, dy)),
        Case("silu_grad", [uniform(3, 35), uniform(3, 35)], lambda dy, x: gradient_of(F.silu, x, dy)),
        Case("silu_grad", [uniform(3, 35), uniform(35)], lambda dy, x: gradient_of(F.silu, x.expand_as(dy), dy)),
    ]
    ends, sizes = torch.tensor([2, 2, 9]), torch.tensor([4, 0, 5], dtype=torch.int32)
    for x, groups, mode in [(uniform(3, 4, 5), None, ENDS), (uniform(9, 5), ends, ENDS), (uniform(9, 5), sizes, SIZES)]:
        cases.append(Case("grouped_bias_add", [x, uniform(3, 5), groups, mode], grouped_bias_add))
        cases.append(Case("grouped_bias_add_grad", [x, groups, mode], group_sums))
        if groups is not None:
            cases.append(Case("grouped_linear", [x, uniform(3, 7, 5), groups, mode], grouped_linear))
    for padding in [(3, 1), (1, 2, 3, 0)]:
        for x in [uniform(2, 9, 11), torch.complex(uniform(2, 9, 11), uniform(2, 9, 11))]:
            cases.append(Case("reflection_pad", [x, padding], reflect))
            cases.append(Case("reflection_pad_grad", [x, padding], reflect_gradient))
    return cases


def views_and_indexing() -> list[Case]:
    x = uniform(3, 4, 5)
    return [
        Case("reshape", [x, (6, -1)], torch.reshape),
        Case("transpose", [x, 0, -1], torch.transpose),
        Case("permute", [x, (1, -1, 0)], torch.permute),
        Case("slice", [x, 2, -4, 99, 2], lambda x, _, start, stop, step: x[:, :, start:stop:step]),
        Case("select", [x, 1, -1], torch.select),
        Case("expand", [uniform(3, 1), (2, -1, 4)], Tensor.expand),
        Case("squeeze", [uniform(3, 1, 2), 1], torch.squeeze),
        Case("squeeze", [x, 1], torch.squeeze),
        Case("unsqueeze", [x, -2], torch.unsqueeze),
        Case("contiguous", [x], Tensor.contiguous),
        *[Case("cast", [x.float().double(), to], Tensor.to) for to in (torch.float16, torch.bfloat16, torch.int32)],
        Case("cat", [[x, uniform(3, 2, 5)], 2, 1], lambda parts, _, axis: torch.cat(parts, axis)),
        Case("index_select", [x, 1, index(4, 7)], torch.index_select),
        Case("index_add", [x, 1, index(4, 7), uniform(3, 7, 5)], torch.index_add),
        Case("gather", [x, 1, index(4, 2, 7, 5)], torch.gather),
        Case("embedding", [uniform(6, 5), index(6, 3, 4)], lambda table, ids: F.embedding(ids, table)),
    ]


def elementwise() -> list[Case]:
    x, positive = uniform(3, 35), uniform(3, 35, low=0.2)
    cases = [
        Case("acos", [x / 2.1], torch.acos),
        Case("silu", [x * 4], F.silu),
        Case("gelu", [x * 4], F.gelu),
        Case("swiglu", [uniform(3, 70)], lambda x: F.silu(x[:, :35]) * x[:, 35:]),
        Case("div", [uniform(2, 1, 35), positive], torch.div),
        Case("add_scalar", [x, 0.3], torch.add),
        Case("mul_scalar", [x, 0.3], torch.mul),
        Case("clamp", [torch.cat([x[0], row(-INF, INF, NAN)]), -1, 1], torch.clamp),
        Case("where", [x > 0, uniform(35), uniform(3, 1)], torch.where),
        *[Case("pow_scalar", [x, exponent], torch.pow) for exponent in (0, 1, 2, 3)],
        *[Case("pow_scalar", [positive, exponent], torch.pow) for exponent in (0.5, -1.3)],
    ]
    for name in ["neg", "abs", "exp", "sin", "cos", "atan", "tanh", "sigmoid", "relu"]:
        cases.append(Case(name, [x], getattr(torch, name)))
    for name in ["log", "sqrt", "rsqrt"]:
        cases.append(Case(name, [positive], getattr(torch, name)))
    for name in ["add", "sub", "mul", "maximum", "minimum", "eq", "ne", "lt", "le", "gt", "ge"]:
        cases.append(Case(name, [uniform(2, 1, 35), x], getattr(torch, name)))
        cases.append(Case(name, [x.round(), uniform(35).round()], getattr(torch, name)))
        cases.append(Case(name, [index(9, 3, 4), index(9, 4)], getattr(torch, name)))
    return cases


def reductions() -> list[Case]:
    x = uniform(3, 4, 35)
    cases = [Case("bincount", [index(5, 40), 7], lambda ids, bins: torch.bincount(ids, minlength=bins))]
    for values in [x, x.round()]:
        for name in ["sum", "mean", "amax"]:
            cases += [Case(name, [values, *how], getattr(torch, name)) for how in [((0, -1), True), ((1,), False)]]
        cases.append(Case("argmax", [values, -1], torch.argmax))
        for descending in [False, True]:
            cases.append(
                Case("argsort", [values, -1, descending], lambda x, i, d: x.argsort(dim=i, descending=d, stable=True))
            )
    return cases


def layers() -> list[Case]:
    x, q, k, v = uniform(2, 5, 35), uniform(2, 3, 6, 8), uniform(2, 3, 6, 8), uniform(2, 3, 6, 5)
    mask = (uniform(6, 6) > 0).index_fill(0, torch.tensor(2), False)
    labels = index(35, 2, 5).index_fill(1, torch.tensor(3), -100)
    products = [((5, 7), (7, 3)), ((7,), (7,)), ((7,), (2, 7, 3)), ((2, 5, 7), (7,)), ((2, 1, 5, 7), (3, 7, 4))]
    return [
        *[Case("matmul", [uniform(*a), uniform(*b)], torch.matmul) for a, b in products],
        *[Case("linear", [x, uniform(9, 35), bias], F.linear) for bias in (uniform(9), None)],
        Case("conv", [uniform(2, 4, 9, 8), uniform(6, 2, 3, 2), uniform(6), (2, 1), (1, 2), (1, 2), 2], F.conv2d),
        Case("conv", [uniform(3, 7, 7), uniform(4, 3, 3, 3), None, (1,), (1,), (1,), 1], F.conv2d),
        Case("conv", [uniform(2, 3, 11), uniform(4, 3, 3), uniform(4), (2,), (1,), (2,), 1], F.conv1d),
        Case("rms_norm", [x, uniform(35), 0.01], lambda x, w, eps: F.rms_norm(x, w.shape, w, eps)),
        *[
            Case("layer_norm", [x, weight, bias, 0.01], lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, eps))
            for weight, bias in [(uniform(35), uniform(35)), (uniform(5, 35), None)]
        ],
        *[Case("attention", [q, k, v, *how], attention) for how in [(None, False), (None, True), (mask, False)]],
        *[Case("dropout", [x, p], F.dropout) for p in (0, 1)],  # between them, the two draw different masks
        *[Case("softmax", [x, axis], torch.softmax) for axis in (1, -1)],
        *[Case("log_softmax", [x, axis], torch.log_softmax) for axis in (1, -1)],
        Case("cross_entropy", [x, labels], lambda x, labels: F.cross_entropy(x.mT, labels)),
        Case("cross_entropy_each", [x, labels], lambda x, labels: F.cross_entropy(x.mT, labels, reduction="none")),
        Case("bce_with_logits", [x, uniform(2, 5, 35, low=0, high=1)], F.binary_cross_entropy_with_logits),
        Case("mse_loss", [x, uniform(2, 5, 35)], F.mse_loss),
    ]


def ordinary_cases() -> list[Case]:
    return four_operators() + views_and_indexing() + elementwise() + reductions() + layers()


def singular_cases() -> list[Case]:
    """Where the values and the first gradients agree at 0, ±1, infinities and NaN."""
    edges, finite = row(-INF, -1, 0, 1, INF, NAN), row(-1, 0, 1, NAN)
    names = ["neg", "abs", "exp", "log", "sqrt", "rsqrt", "sin", "cos", "asin", "acos", "atan", "tanh", "sigmoid"]
    return [
        *[Case(name, [edges], getattr(torch, name)) for name in [*names, "relu"]],
        *[Case(name, [finite], getattr(F, name)) for name in ["silu", "gelu"]],
        *[Case(name, [edges[:, None], edges], getattr(torch, name)) for name in ["maximum", "minimum", "div"]],
        *[Case("pow_scalar", [edges, exponent], torch.pow) for exponent in (0, 1, 2, -1)],
        Case("argmax", [edges, 0], torch.argmax),
        Case("argsort", [edges, 0, True], torch.argsort),
        *[Case("softmax", [x, 0], torch.softmax) for x in (row(-INF, 0), row(-INF, -INF), row(INF, 0))],
        *[Case("cross_entropy", [row(-INF, 0)[None], torch.tensor([i])], F.cross_entropy) for i in (0, 1, -100)],
    ]


def deliberate_differences() -> list[Case]:
    """The table of docs/ops.md. Each has to differ, or the table is out of date."""
    return [
        Case("silu", [row(-INF, INF)], F.silu),
        Case("gelu", [row(-INF, INF)], F.gelu),
        Case("tanh", [row(30)], torch.tanh),
        Case("sigmoid", [row(60)], torch.sigmoid),
        Case("asin", [row(1 - 2**-27)], torch.asin),
        Case("pow_scalar", [row(-INF), 0.5], torch.pow),
        Case("clamp", [row(0, 1), 0, 1], torch.clamp),
        Case("amax", [row(1, NAN), (0,), False], torch.amax),
        Case("sum", [uniform(2, 3), (), False], torch.sum),
        Case("attention", [uniform(2, 4), uniform(3, 4), uniform(3, 4), None, True], attention),
        Case("dropout", [row(INF), 1], F.dropout),
        Case("cast", [row(300, -1), torch.uint8], Tensor.to),
        Case("cross_entropy", [uniform(2, 3, 3), index(3, 2, 3)], F.cross_entropy),
        Case("cross_entropy", [row(NAN, 0, 1, 2).view(2, 2), torch.tensor([-100, 0])], F.cross_entropy),
        Case("bce_with_logits", [row(INF), row(1)], F.binary_cross_entropy_with_logits),
    ]
