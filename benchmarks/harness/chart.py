"""The chart: a panel of bars for each workload."""

from collections.abc import Iterator, Mapping
from html import escape

from benchmarks.harness.report import PAGE, number

CHART = PAGE.with_suffix(".svg")
_COLUMNS, _PANEL_WIDTH, _NAME_WIDTH, _LONGEST_BAR, _LINE, _MARGIN = 2, 360, 76, 210, 20, 16


def _panel(title: str, values: Mapping[str, float]) -> Iterator[str]:
    yield f'<text y="12" font-weight="600">{escape(title)}</text>'
    for line, (name, value) in enumerate(values.items(), 1):
        top, length = line * _LINE + 2, max(1, round(_LONGEST_BAR * value / max(values.values())))
        colour = "#0b6bcb" if line == 1 else "#a3acb7"
        yield f'<text y="{top + 11}">{escape(name)}</text>'
        yield f'<rect x="{_NAME_WIDTH}" y="{top}" width="{length}" height="14" rx="2" fill="{colour}"/>'
        yield f'<text x="{_NAME_WIDTH + length + 6}" y="{top + 11}">{number(value)}</text>'


def draw(panels: Mapping[str, Mapping[str, float]]) -> None:
    """The first bar of each panel stands out."""
    panel_height = (max(map(len, panels.values())) + 2) * _LINE
    width = _COLUMNS * _PANEL_WIDTH + _MARGIN
    height = -(-len(panels) // _COLUMNS) * panel_height + _MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"',
        ' role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">',
        "<title>Stanchion beside its peers</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
    ]
    for place, (title, values) in enumerate(panels.items()):
        row, column = divmod(place, _COLUMNS)
        corner = f"{_MARGIN + column * _PANEL_WIDTH} {_MARGIN + row * panel_height}"
        lines += [f'<g transform="translate({corner})">', *_panel(title, values), "</g>"]
    CHART.write_text("\n".join([*lines, "</svg>\n"]), encoding="utf-8")
