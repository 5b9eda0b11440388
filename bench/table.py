"""Turns times into ratios, and holds each against its target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from sides import OURS

MODELS = ("tiny", "mlp", "moe", "conv", "lm")
DTYPES = ("f32", "f16", "bf16")
STEP_TARGETS: dict[str, dict[str, float]] = {
    "tiny": {"PyTorch": 40, "JAX": 3, "ggml": 3},
    "mlp": {"PyTorch": 1.2, "JAX": 1, "ggml": 1},
    "moe": {"PyTorch": 2.5},
    "conv": {"PyTorch": 2.5, "JAX": 1},
    "lm": {"PyTorch": 1.3, "JAX": 1},
}
KERNEL_TARGETS = {"silu_grad": 1.5, "asin_grad": 3, "reflection_pad_grad": 4, "grouped_bias_add_grad": 1.5}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass
class Results:
    """Medians by case, library and threads, for each library's fastest set-up. What was not measured is NaN."""

    times: dict[tuple[str, str, int], float] = field(default_factory=dict)
    set_ups: dict[tuple[str, str, int], str] = field(default_factory=dict)
    memory: dict[tuple[str, str], float] = field(default_factory=dict)

    def time(self, case: str, library: str = OURS, threads: int = 1) -> float:
        return self.times.get((case, library, threads), math.nan)

    def bytes(self, case: str, library: str = OURS) -> float:
        return self.memory.get((case, library), math.nan)

    def cases(self, start: str) -> list[str]:
        return list(dict.fromkeys(case for case, _, _ in self.times if case.startswith(start)))


@dataclass
class Row:
    """Our costs beside the other side's. A ratio is theirs over ours, so more is always better."""

    case: str
    against: str
    ours: list[float]
    theirs: list[float]
    target: float | None
    unit: str = "s"

    @property
    def ratios(self) -> list[float]:
        return [theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def missed(self) -> bool:
        return self.target is not None and any(ratio < self.target for ratio in self.ratios)


def step_rows(results: Results) -> Iterator[Row]:
    for model, targets in STEP_TARGETS.items():
        for peer, target in targets.items():
            ours, theirs = ([results.time(f"step/{model}", side, n) for n in (1, 2)] for side in (OURS, peer))
            yield Row(model, peer, ours, theirs, target)


def kernel_rows(results: Results) -> Iterator[Row]:
    for operator, target in KERNEL_TARGETS.items():
        for size in ("15", "24"):
            name = f"{operator}, 2{size.translate(SUPERSCRIPTS)}"
            cases = [f"{operator}/{dtype}/{size}" for dtype in DTYPES]
            ours = [results.time(f"kernel/{case}") for case in cases]
            yield Row(name, "PyTorch", ours, [results.time(f"kernel/{case}", "PyTorch") for case in cases], target)
            stream_target = None if operator in ("silu_grad", "asin_grad") else 1 / 1.25
            yield Row(name, "streaming loop", ours, [results.time(f"stream/{case}") for case in cases], stream_target)


def matmul_rows(results: Results) -> Iterator[Row]:
    layers: dict[tuple[str, str, str], None] = {}
    for case in results.cases("matmul/"):
        _, form, size = case.split("/")
        m, n, k = size.split("x")
        layers[{"nt": (m, k, n), "nn": (m, n, k), "tn": (k, n, m)}[form]] = None
    for rows, i, o in layers:
        cases = [f"matmul/nt/{rows}x{o}x{i}", f"matmul/nn/{rows}x{i}x{o}", f"matmul/tn/{o}x{i}x{rows}"]
        name, ours = f"{rows} rows, {i} → {o}", [results.time(case) for case in cases]
        winners = sorted({results.set_ups.get((case, "BLAS", 1), "").partition(" ")[0] for case in cases} - {""})
        large = rows == i == o == "1024"
        yield Row(name, ", ".join(winners), ours, [results.time(case, "BLAS") for case in cases], 0.95 if large else 1)
        if large:  # the case "fma" gives the time of one floating-point operation
            peak = results.time("fma")
            yield Row(name, f"peak FMA, {1e-9 / peak:.0f} GFLOP/s", ours, [2 * 1024**3 * peak] * 3, None)


def thread_rows(results: Results) -> Iterator[Row]:
    def row(name: str, case: str, target: float) -> Row:
        return Row(name, "1 thread", [results.time(case, threads=2)], [results.time(case)], target)

    for model in MODELS:
        yield row(model, f"step/{model}", 1.6 if model in ("mlp", "conv", "lm") else 1 / 1.05)
    for kind in ("kernel/", "matmul/"):
        rows = [row(f"the worst {case}", case, 1 / 1.05) for case in results.cases(kind)]
        yield from sorted(rows, key=lambda row: row.ratios)[:1]


def memory_rows(results: Results) -> Iterator[Row]:
    for model in MODELS:
        case = f"step/{model}"
        yield Row(model, "PyTorch", [results.bytes(case)], [results.bytes(case, "PyTorch")], 4, "B")


def batch_rows(results: Results) -> Iterator[Row]:
    for model in MODELS:
        small, large = f"step/{model}", f"step-x10/{model}"
        yield Row(f"{model}, time", "11 × one batch", [results.time(large)], [11 * results.time(small)], 1)
        yield Row(f"{model}, memory", "11 × one batch", [results.bytes(large)], [11 * results.bytes(small)], 1, "B")


def overhead_rows(results: Results) -> Iterator[Row]:
    yield Row("recording and running an op", "its limit", [results.time("op")], [100e-9], 1)
    ours, theirs = [results.time(f"backward/{10**n}") for n in (5, 6)], [results.time("backward/10000")] * 2
    yield Row("backward, for each of 10⁵ / 10⁶ nodes", "each of 10⁴", ours, theirs, 0.5)
    yield Row("start-up and a step of tiny", "its limit", [results.time("startup")], [5e-3], 1)


Sections = dict[str, list[Row]]
STEPS, KERNELS = "A step, on 1 / 2 threads", "Kernels, in f32 / f16 / bf16"


def sections(results: Results) -> Sections:
    """The rows for which something was measured, under their headings."""
    everything = {
        STEPS: step_rows,
        KERNELS: kernel_rows,
        "Matrix products, nt / nn / tn": matmul_rows,
        "2 threads": thread_rows,
        "Peak resident memory": memory_rows,
        "Ten times the batch": batch_rows,
        "Overhead": overhead_rows,
    }
    measured = {
        heading: [row for row in rows(results) if not all(map(math.isnan, row.ratios))]
        for heading, rows in everything.items()
    }
    return {heading: rows for heading, rows in measured.items() if rows}


def figure(value: float) -> str:
    """To three digits."""
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 9.995 else f"{value:.2f}"


def amounts(values: list[float], unit: str) -> str:
    least = min(value for value in values if not math.isnan(value))
    prefixes = ((1e6, "M"), (1, ""), (1e-3, "m"), (1e-6, "µ"))
    scale, prefix = next((pair for pair in prefixes if least >= pair[0]), (1e-9, "n"))
    return f"{' / '.join(figure(value / scale) for value in values)} {prefix}{unit}"


def markdown(table: Sections) -> str:
    """Padded, so that it reads as well in a terminal."""
    lines = [["Case", "Against", "tapegrad", "The other", "Ratio", "Target", "Result"]]
    for heading, rows in table.items():
        lines.append([f"**{heading}**", *[""] * 6])
        for row in rows:
            costs = amounts(row.ours, row.unit), amounts(row.theirs, row.unit)
            verdict = ["", ""] if row.target is None else [f"{row.target:.3g}", "**missed**" if row.missed else "met"]
            lines.append([row.case, row.against, *costs, " / ".join(map(figure, row.ratios)), *verdict])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
    targets = [row for rows in table.values() for row in rows if row.target is not None]
    return "\n".join([*padded, "", f"{sum(not row.missed for row in targets)} of {len(targets)} targets are met."])
