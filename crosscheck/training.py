"""Compares the optimizers with PyTorch's, and moves safetensors files both ways."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from binding import DTYPES, Handle, Library
from safetensors.torch import load_file, save_file

from ops import TOLERANCES, difference

STEPS = 100

# In the order of tg_hyper.
SETTINGS = ["lr", "weight_decay", "momentum", "beta1", "beta2", "eps"]

RUNS: list[tuple[str, dict[str, float]]] = [
    ("sgd", {"lr": 0.1}),
    ("sgd", {"lr": 0.02, "momentum": 0.9, "weight_decay": 0.01}),
    ("adamw", {"lr": 0.01}),
    ("adamw", {"lr": 0.003, "beta1": 0.8, "beta2": 0.95, "eps": 1e-4, "weight_decay": 0.1}),
]


def peer_optimizer(kind: str, weights: list[torch.Tensor], settings: dict[str, float]) -> torch.optim.Optimizer:
    if kind == "sgd":
        return torch.optim.SGD(weights, **settings)
    rest = dict(settings)
    return torch.optim.AdamW(weights, betas=(rest.pop("beta1", 0.9), rest.pop("beta2", 0.999)), **rest)


def drift(tg: Library, kind: str, settings: dict[str, float], dtype: torch.dtype) -> float:
    """Trains a small network on both sides. Returns the largest difference in any weight after any step."""
    theirs = [(torch.randn(shape, dtype=dtype) / 3).requires_grad_() for shape in [(35, 8), (35,), (4, 35), (4,)]]
    their_optim = peer_optimizer(kind, theirs, settings)
    params = tg.params_new(tg.ctx)
    ours = [tg.param(params, f"weight{i}", tg.put(weight.detach())) for i, weight in enumerate(theirs)]
    our_optim = getattr(tg, kind)(params, settings["lr"])
    for name, value in settings.items():
        tg.optim_set(our_optim, SETTINGS.index(name), value)

    worst = 0.0
    for step in range(STEPS):
        x, labels = torch.randn(16, 8, dtype=dtype), torch.randint(4, (16,))
        with_bias = step % 3 != 0  # a parameter without a gradient has to sit the step out
        their_optim.zero_grad()
        hidden = F.silu(F.linear(x, theirs[0], theirs[1]))
        F.cross_entropy(F.linear(hidden, theirs[2], theirs[3] if with_bias else None), labels).backward()
        their_optim.step()

        scope = tg.scope_begin(tg.ctx)
        tg.zero_grad(params)
        hidden = tg.silu(tg.linear(tg.put(x), ours[0], ours[1]))
        tg.backward(tg.cross_entropy(tg.linear(hidden, ours[2], ours[3] if with_bias else None), tg.put(labels)))
        tg.optim_step(our_optim)
        tg.scope_end(tg.ctx, scope)
        worst = max(worst, *(difference(tg.get(a), b) for a, b in zip(ours, theirs, strict=True)))
    return worst


def check_optimizers(tg: Library) -> Iterator[tuple[str, bool]]:
    for kind, settings in RUNS:
        worst = {dtype: drift(tg, kind, settings, dtype) for dtype in TOLERANCES}
        figures = f"f64 {worst[torch.float64]:7.1e}   f32 {worst[torch.float32]:7.1e}"
        passed = all(worst[dtype] <= TOLERANCES[dtype] for dtype in TOLERANCES)
        yield f"{f'tg_{kind}, {STEPS} steps':<26} {figures}   {settings}", passed


def sample_tensors() -> dict[str, torch.Tensor]:
    """Every dtype that the format has, in three shapes."""
    return {
        f"größe.{dtype}.{len(shape)}": (torch.rand(shape) * 200 * (torch.rand(shape) > 0.3)).to(dtype)
        for dtype in DTYPES
        if dtype != torch.complex128
        for shape in [(), (0,), (3, 5)]
    }


def equal(ours: dict[str, torch.Tensor], theirs: dict[str, torch.Tensor]) -> bool:
    return ours.keys() == theirs.keys() and all(difference(ours[name], theirs[name]) == 0 for name in ours)


def check_files(tg: Library) -> Iterator[tuple[str, bool]]:
    written = sample_tensors()
    params = tg.params_new(tg.ctx)
    buffers: dict[str, Handle] = {name: tg.buffer(params, name, tg.put(value)) for name, value in written.items()}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "weights.safetensors"
        tg.params_save(params, path)
        yield "safetensors, from tg_params_save to PyTorch", equal(written, load_file(path))

        tg.checkpoint_save(tg.adamw(params, 0.01), path)
        loaded = load_file(path)
        yield "safetensors, from tg_checkpoint_save to PyTorch", equal(written, {key: loaded[key] for key in written})

        written = sample_tensors()
        save_file(written, path, metadata={"format": "pt"})
        tg.params_load(params, path)
        loaded = {name: tg.get(buffer) for name, buffer in buffers.items()}
        yield "safetensors, from PyTorch to tg_params_load", equal(loaded, written)

        loaded = {name: tg.get(tg.load_safetensor(tg.ctx, path, name)) for name in written}
        yield "safetensors, from PyTorch to tg_load_safetensor", equal(loaded, written)
