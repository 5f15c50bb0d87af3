"""Draws a report as an SVG chart: a panel per number of threads, and in it a group of bars per model."""

from xml.sax.saxutils import escape

from bench.engines import ENGINES
from bench.report import Record, milliseconds, thread_count

MARGIN = 16
NAMES_WIDTH = 170
PANEL_WIDTH = 340
# What is left of a panel holds the label of its longest bar.
LONGEST_BAR = 260
BAR_HEIGHT = 13
GROUP_GAP = 12
HEADER_HEIGHT = 98


def chart(report: Record) -> str:
    runs = {(run["title"], run["threads"]): run["engines"] for run in report["runs"]}
    titles = list(dict.fromkeys(title for title, _ in runs))
    panels = {
        threads: MARGIN + NAMES_WIDTH + index * PANEL_WIDTH
        for index, threads in enumerate(dict.fromkeys(threads for _, threads in runs))
    }
    engines = list(report["versions"])
    group_height = len(engines) * BAR_HEIGHT + GROUP_GAP

    parts = [_text(MARGIN, 26, f"Inference speed on {report['cpu']}: longer is faster", 15, bold=True)]
    x = MARGIN
    for engine in engines:
        label = f"{ENGINES[engine].title} {report['versions'][engine]}"
        parts += [_bar(x, 42, 12, engine), _text(x + 16, 52, label, 11)]
        x += 30 + round(6.2 * len(label))
    parts += [_text(left, HEADER_HEIGHT - 12, thread_count(threads), 13, bold=True) for threads, left in panels.items()]
    for index, title in enumerate(titles):
        top = HEADER_HEIGHT + index * group_height
        parts.append(_text(MARGIN, top + (group_height - GROUP_GAP) // 2 + 4, title, 12))
        for threads, left in panels.items():
            parts += _group(left, top, runs.get((title, threads), {}))

    width = max(x, max(panels.values()) + PANEL_WIDTH)
    height = HEADER_HEIGHT + len(titles) * group_height + 24
    parts.append(_text(MARGIN, height - 12, "Median time of a run. Each group is scaled to its fastest engine.", 11))
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Helvetica, Arial, sans-serif" fill="#222">'
    return "\n".join([opening, '<rect width="100%" height="100%" rx="6" fill="#fff"/>', *parts, "</svg>\n"])


def _group(left: int, top: int, records: dict[str, Record]) -> list[str]:
    fastest = min((record["median_ms"] for record in records.values() if "failure" not in record), default=0)
    parts = []
    for index, (engine, record) in enumerate(records.items()):
        y = top + index * BAR_HEIGHT
        if "failure" in record:
            parts.append(_text(left, y + 10, f"{ENGINES[engine].title}: no result", 10))
        else:
            length = round(LONGEST_BAR * fastest / record["median_ms"])
            label = _text(left + length + 5, y + 10, f"{milliseconds(record['median_ms'])} ms", 10, engine == "jumar")
            parts += [_bar(left, y, length, engine), label]
    return parts


def _bar(x: int, y: int, length: int, engine: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length}" height="{BAR_HEIGHT - 1}" fill="{ENGINES[engine].colour}"/>'


def _text(x: int, y: int, text: str, size: int, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x}" y="{y}" font-size="{size}"{weight}>{escape(text)}</text>'
