"""Markdown tables from the benchmark's result files, one for each GPU or number of threads."""

import json
from pathlib import Path

from tables import hardware_label, markdown

# One run's headers, and its cells for each row.
Columns = tuple[list[str], dict[str, list[str]]]


def section(root: Path, *words: str) -> str:
    """A race's rates, and their ratio to the peer's or else the bare encoder's."""
    name = " ".join(words)
    runs = [json.loads(path.read_bytes()) for path in sorted(root.glob("speed/*.json"))]
    runs = [run for run in runs if name in run["sections"]]
    if not runs:
        return "Not run."
    if name == "exports":
        return _exports(runs[0]["sections"][name])
    headers, rows = [""], {}
    for run in runs:
        label, figures = hardware_label(run["hardware"]), run["sections"][name]
        own_headers, cells = _COLUMNS.get(name, _rates)(figures, label)
        for row, added in cells.items():
            earlier = rows.get(row, [row])
            rows[row] = [*earlier, *[""] * (len(headers) - len(earlier)), *added]
        headers += own_headers
    return markdown(headers, rows.values())


def _rates(rates: dict[str, float], label: str) -> Columns:
    """Of the ways to run spancat, only the fastest is shown. The yardstick is the fastest way to run it."""
    best: dict[str, float] = {}
    for name, rate in rates.items():
        name = "spancat" if name.startswith("spancat") else name
        best[name] = max(rate, best.get(name, 0))
    bare = max((rate for name, rate in best.items() if name.startswith("bare encoder")), default=0)
    yardstick = best.get("GLiNER") or best.get("spancat") or best.get("discontinuous=false") or bare
    cells = {
        name: [f"{rate:,.0f}", f"{rate / yardstick:.2f}" if yardstick else ""] for name, rate in best.items()
    }
    return [label, "Ratio"], cells


def _commands(figures: dict[str, dict], label: str) -> Columns:
    cells = {row: [f"{used['seconds']:.2f}", f"{used['gigabytes']} GB"] for row, used in figures.items()}
    return [f"Seconds, {label}", "Peak memory"], cells


def _server(figures: dict[str, float], label: str) -> Columns:
    served, piped = figures["sentences_per_second"], figures["pipe"]
    return [label], {
        "Requests a second": [f"{served:,.0f}"],
        "Ratio to `pipe` on the same texts": [f"{served / piped:.2f}"],
        "Failed requests": [f"{figures['failed']} of {figures['requests']:,}"],
        "Memory, early and at the end": [
            f"{figures['megabytes_early']:.0f} and {figures['megabytes_at_end']:.0f} MB"
        ],
    }


def _exports(figures: dict[str, dict]) -> str:
    rows = [
        [
            name,
            f"{row['megabytes']} MB",
            f"{row['f1']:.2f}",
            row["records_that_differ"] if "exported" in name else "",
        ]
        for name, row in figures.items()
    ]
    return markdown(("Model", "Folder", "F1", "Sentences with other entities"), rows)


_COLUMNS = {"commands": _commands, "server": _server}
