"""The models and the four operators in eager PyTorch, with fused AdamW."""

from typing import Any

import peer
import torch
from torch import Tensor
from torch.nn import functional

Weights = dict[str, Tensor]


def linear(x: Tensor, weights: Weights, name: str) -> Tensor:
    return functional.linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))


def swiglu(x: Tensor, weights: Weights, prefix: str = "") -> Tensor:
    gate, value = linear(x, weights, f"{prefix}up").chunk(2, dim=-1)
    return linear(functional.silu(gate) * value, weights, f"{prefix}down")


def moe(x: Tensor, weights: Weights) -> Tensor:
    probabilities = linear(x, weights, "router").softmax(1)
    gate, expert = probabilities.max(1, keepdim=True)
    order = expert[:, 0].argsort(stable=True)
    sizes = expert[:, 0].bincount(minlength=probabilities.shape[1]).tolist()
    groups = x.index_select(0, order).split(sizes)
    output = torch.cat([swiglu(rows, weights, f"expert{i}.") for i, rows in enumerate(groups)])
    return linear(x.index_add(0, order, output * gate.index_select(0, order)), weights, "head")


def conv(x: Tensor, weights: Weights) -> Tensor:
    for name in ("conv0", "conv1"):
        x = functional.pad(x, (1, 1, 1, 1), mode="reflect")
        x = functional.silu(functional.conv2d(x, weights[f"{name}.weight"], weights[f"{name}.bias"], stride=2))
    return linear(x.flatten(1), weights, "head")


def norm(x: Tensor, weights: Weights, name: str) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], weights[f"{name}.weight"], peer.NORM_EPSILON)


def attend(x: Tensor, weights: Weights, block: str) -> Tensor:
    q, k, v = (
        linear(x, weights, block + name).unflatten(2, (peer.HEADS, -1)).transpose(1, 2)
        for name in ("query", "key", "value")
    )
    heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    return linear(heads.transpose(1, 2).flatten(2), weights, f"{block}out")


def lm(ids: Tensor, weights: Weights) -> Tensor:
    x = functional.embedding(ids, weights["tokens.weight"]) + weights["positions.weight"]
    for block in (f"block{i}." for i in range(peer.BLOCKS)):
        x = x + attend(norm(x, weights, f"{block}attention_norm"), weights, block)
        x = x + swiglu(norm(x, weights, f"{block}swiglu_norm"), weights, block)
    return linear(norm(x, weights, "norm"), weights, "head").flatten(0, 1)


def make_step(model: str, arrays: peer.Arrays, inputs: Any, labels: Any) -> peer.Step:
    if model == "moe":  # slicing stacked weights would cost PyTorch a copy of each gradient
        for name in ("up.weight", "up.bias", "down.weight", "down.bias"):
            arrays |= {f"expert{i}.{name}": part for i, part in enumerate(arrays.pop(name))}
    forward = {"moe": moe, "conv": conv, "lm": lm}.get(model, swiglu)
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}
    x, y = torch.tensor(inputs), torch.tensor(labels).flatten()
    optimizer = torch.optim.AdamW(
        weights.values(), peer.LEARNING_RATE, (peer.BETA1, peer.BETA2), peer.EPSILON, peer.WEIGHT_DECAY, fused=True
    )

    def step() -> float:
        optimizer.zero_grad()
        loss = functional.cross_entropy(forward(x, weights), y)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def make_kernel(operator: str, dtype_name: str, elements: int) -> peer.Run:
    dtype = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[dtype_name]

    def uniform(bound: float, *shape: int) -> Tensor:
        return torch.empty(shape).uniform_(-bound, bound).to(dtype)

    if operator == "reflection_pad_grad":
        planes = elements // 64 // 64
        dy, x = uniform(1, planes, 68, 68), torch.empty(planes, 64, 64, dtype=dtype)
        pad_backward = torch.ops.aten.reflection_pad2d_backward.default
        return lambda: pad_backward(dy, x, (2, 2, 2, 2))
    rows = elements // 512
    dy = uniform(1, rows, 512)
    if operator == "grouped_bias_add_grad":
        return lambda: torch.stack([group.sum(0) for group in dy.split([rows // 8] * 8)])
    if operator == "silu_grad":
        x, silu_backward = uniform(4, rows, 512), torch.ops.aten.silu_backward.default
        return lambda: silu_backward(dy, x)
    x = uniform(0.99, rows, 512)
    return lambda: dy * torch.rsqrt(1 - x * x)


torch.set_num_threads(peer.THREADS)
torch.set_flush_denormal(True)
peer.serve(f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()})", make_step, make_kernel)
