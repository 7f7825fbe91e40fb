"""A plot of counts for each second."""

import math
from collections import Counter
from collections.abc import Mapping
from html import escape

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 720, 280, 56, 700, 56, 248
_COLOURS = ("#0b6bcb", "#8b949e")
_SECONDS_PER_TICK, _COUNT_PER_TICK = 10, 500


def draw_counts(title: str, lines: Mapping[str, Counter[int]], span_label: str, span_end: float) -> str:
    """SVG, with a shaded span from the start. The first line stands out."""
    end = max(max(counts) for counts in lines.values()) + 2
    most = (
        math.ceil(max(max(counts.values()) for counts in lines.values()) / _COUNT_PER_TICK) * _COUNT_PER_TICK
    )

    def x(second: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * second / end)

    def y(count: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * count / most)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"',
        ' role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        f'<text x="16" y="24" font-weight="600">{escape(title)}</text>',
        f'<rect x="{_LEFT}" y="{_TOP - 20}" width="{x(span_end) - _LEFT}" height="{_BOTTOM - _TOP + 20}"',
        ' fill="#fdeeee"/>',
        f'<text x="{_LEFT + 6}" y="{_TOP - 6}" fill="#b42318">{escape(span_label)}</text>',
    ]
    for count in range(0, most + 1, _COUNT_PER_TICK):
        parts.append(f'<path d="M{_LEFT} {y(count)}H{_RIGHT}" stroke="#e1e4e8"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(count) + 4}" text-anchor="end">{count:,}</text>')
    for second in range(0, end + 1, _SECONDS_PER_TICK):
        parts.append(f'<text x="{x(second)}" y="{_BOTTOM + 18}" text-anchor="middle">{second} s</text>')
    for place, (name, counts) in reversed(list(enumerate(lines.items()))):
        points = " ".join(f"{x(second + 0.5)},{y(counts[second])}" for second in range(end))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{_COLOURS[place]}" stroke-width="2"/>')
        parts.append(f'<text x="{360 + 230 * place}" y="24" fill="{_COLOURS[place]}">— {escape(name)}</text>')
    return "\n".join([*parts, "</svg>\n"])
