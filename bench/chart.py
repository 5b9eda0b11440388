"""Draws the ratios against the peers as bars, on a logarithmic axis that starts from a tie."""

import math
from html import escape

from table import KERNELS, STEPS, Row, Sections, figure

WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 860, 290, 800, 64, 11, 9
INK, FAINT, SHADES = "#1f2328", "#d8dee4", ("#1b5e9e", "#5b9bd5", "#a9c9e8")
LEGENDS = {STEPS: ("1 thread", "2 threads"), KERNELS: ("f32", "f16", "bf16")}


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def box(left: float, right: float, y: float, height: float, colour: str) -> str:
    x, width = min(left, right), abs(right - left)
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'


class Axis:
    """From a power of 2 to a power of 2, with room for every value."""

    def __init__(self, values: list[float]) -> None:
        self.powers = range(min(-1, math.floor(math.log2(min(values)))), math.ceil(math.log2(max(values))) + 1)

    def x(self, ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - self.powers[0]) / (len(self.powers) - 1)

    def draw(self, bottom: float) -> list[str]:
        marks = []
        for ratio in (2.0**power for power in self.powers):
            marks.append(box(self.x(ratio) - 0.5, self.x(ratio) + 0.5, TOP, bottom - TOP, INK if ratio == 1 else FAINT))
            marks.append(text(self.x(ratio), bottom + 16, f"{ratio:g}×", 'text-anchor="middle"'))
        return marks


def draw_heading(heading: str, y: float) -> list[str]:
    marks = [text(16, y, heading.partition(",")[0], 'font-weight="bold"')]
    for i, name in enumerate(LEGENDS[heading]):
        x = 88 + 90 * i if heading == STEPS else 88 + 60 * i
        marks += [box(x, x + 10, y - 10, 10, SHADES[i]), text(x + 14, y, name)]
    return marks


def draw_row(row: Row, axis: Axis, y: float) -> list[str]:
    height, target = BAR * len(row.ratios), axis.x(row.target or 1)
    marks = [text(LEFT - 10, y + height / 2 + 4, f"{row.case} against {row.against}", 'text-anchor="end"')]
    for i, ratio in enumerate(row.ratios):
        marks.append(box(axis.x(1), axis.x(ratio), y + BAR * i, BAR - 1, SHADES[i]))
        marks.append(text(max(axis.x(ratio), target) + 5, y + BAR * i + 9, figure(ratio), 'font-size="10"'))
    return [*marks, box(target - 1, target + 1, y - 2, height + 3, "#d9480f")]


def svg(table: Sections) -> str:
    shown = {heading: [row for row in table[heading] if row.against != "streaming loop"] for heading in LEGENDS}
    axis = Axis([value for rows in shown.values() for row in rows for value in (*row.ratios, row.target or 1)])
    marks = [
        text(16, 26, "How many times faster tapegrad is", 'font-size="16" font-weight="bold"'),
        text(16, 46, "The other side's time over ours. Left of 1× the peer wins. The orange mark is the target."),
    ]
    y = TOP
    for heading, rows in shown.items():
        marks += draw_heading(heading, y + 14)
        y += 26
        for row in rows:
            marks += draw_row(row, axis, y)
            y += BAR * len(row.ratios) + GAP
    height = y + 28
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([start, box(0, WIDTH, 0, height, "white"), *axis.draw(y), *marks, "</svg>\n"])
