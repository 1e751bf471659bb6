"""Renders the comparison's measurements as the tables and the chart of docs/benchmarks.md."""

import re
from statistics import median

from benchmarks.harness import ROOT

Measurements = dict[str, dict[str, list[float]]]  # By workload, then by engine.
Table = tuple[list[str], list[list[str]]]

DEFAULT_ENGINE, BATCHED_ENGINE = "botplatform", "botplatform batch="
# The workload, botplatform's configuration, the other engine, and the target speedup.
TARGETS = [
    ("drain", DEFAULT_ENGINE, "DBOS", 2),
    ("keyed", DEFAULT_ENGINE, "DBOS", 2),
    ("latency", DEFAULT_ENGINE, "DBOS", 2),
    ("submit", DEFAULT_ENGINE, "DBOS", 2),
    ("drain", BATCHED_ENGINE, "Restate", 2),
    ("keyed", BATCHED_ENGINE, "Restate", 2),
    ("bulk", DEFAULT_ENGINE, "Procrastinate", 1),
]
CHARTED_WORKLOADS = ("drain", "keyed", "latency", "submit")
PANEL_WIDTH, PANEL_HEIGHT, LABEL_WIDTH, MAX_BAR_WIDTH, ROW_HEIGHT = 420, 180, 130, 220, 22


def build_median_table(measurements: Measurements, units: dict[str, str]) -> Table:
    names = list(dict.fromkeys(name for values_by_engine in measurements.values() for name in values_by_engine))
    rows = [
        [
            f"{workload}, {units[workload]}",
            *(_format_cell(values_by_engine[name]) if name in values_by_engine else "" for name in names),
        ]
        for workload, values_by_engine in measurements.items()
    ]
    return ["Median (range)", *names], rows


def build_ratio_table(measurements: Measurements) -> Table:
    rows = []
    for workload, configuration, peer, target in TARGETS:
        values_by_engine = measurements.get(workload, {})
        if configuration in values_by_engine and peer in values_by_engine:
            ratio = median(values_by_engine[configuration]) / median(values_by_engine[peer])
            if workload == "latency":
                ratio = 1 / ratio
            name = workload if configuration == DEFAULT_ENGINE else f"{workload}, batch="
            rows.append([name, peer, f"{ratio:.2f}", str(target), "met" if ratio >= target else "not met"])
    return ["Workload", "Against", "Times as fast", "Aim", ""], rows


def update_documentation(measurements: Measurements, units: dict[str, str]) -> None:
    page_path = ROOT / "docs/benchmarks.md"
    median_table, ratio_table = build_median_table(measurements, units), build_ratio_table(measurements)
    tables = f"\n{_render_markdown(median_table)}\n{_render_markdown(ratio_table)}"
    page_path.write_text(re.sub(r"(?s)(?<=<!-- make bench -->).*(?=<!-- end -->)", tables, page_path.read_text()))
    (ROOT / "docs/images/benchmarks.svg").write_text(_render_chart(measurements, units))


def _format_number(value: float) -> str:
    return f"{value:,.{1 if value < 100 else 0}f}"


def _format_cell(values: list[float]) -> str:
    if len(values) == 1:
        return f"{round(values[0], 1):,g}"
    return f"{_format_number(median(values))} ({_format_number(min(values))} to {_format_number(max(values))})"


def _render_markdown(table: Table) -> str:
    header, rows = table
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _render_chart(measurements: Measurements, units: dict[str, str]) -> str:
    panels = [
        f'<g transform="translate({index % 2 * PANEL_WIDTH} {index // 2 * PANEL_HEIGHT})">\n'
        f"{_render_panel(workload, units[workload], measurements[workload])}</g>\n"
        for index, workload in enumerate(CHARTED_WORKLOADS)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * PANEL_WIDTH} {2 * PANEL_HEIGHT}" '
        f'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="white"/>\n'
        f"{''.join(panels)}</svg>\n"
    )


def _render_panel(workload: str, unit: str, values_by_engine: dict[str, list[float]]) -> str:
    """Render a bar for each median, best first, with a line across its range."""
    is_time = workload == "latency"
    scale = MAX_BAR_WIDTH / max(map(max, values_by_engine.values()))
    better = "shorter" if is_time else "longer"
    parts = [f'<text x="10" y="22" font-weight="bold">{workload}, {unit} ({better} is better)</text>']
    for index, (name, values) in enumerate(
        sorted(values_by_engine.items(), key=lambda item: median(item[1]), reverse=not is_time)
    ):
        top = 36 + index * ROW_HEIGHT
        low, high = (LABEL_WIDTH + value * scale for value in (min(values), max(values)))
        colour = "#3b82f6" if name in (DEFAULT_ENGINE, BATCHED_ENGINE) else "#cbd5e1"
        parts += [
            f'<text x="{LABEL_WIDTH - 6}" y="{top + 12}" text-anchor="end">{name}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{median(values) * scale:.0f}" height="16" fill="{colour}"/>',
            f'<path d="M{low:.0f} {top + 8}H{high:.0f}" stroke="black"/>',
            f'<text x="{high + 6:.0f}" y="{top + 12}">{_format_number(median(values))}</text>',
        ]
    return "".join(f"{part}\n" for part in parts)
