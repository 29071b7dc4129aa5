"""Markdown tables from the benchmark's result files, one for each GPU or number of threads."""

import json
from pathlib import Path

from tables import hardware_label, markdown


def section(root: Path, *words: str) -> str:
    """A race's rates, and their ratio to the peer's or else the bare encoder's."""
    name = " ".join(words)
    runs = [json.loads(path.read_bytes()) for path in sorted(root.glob("speed/*.json"))]
    runs = [run for run in runs if name in run["sections"]]
    if not runs:
        return "Not run."
    headers, rows = [""], {}
    for run in runs:
        label, figures = hardware_label(run["hardware"]), run["sections"][name]
        if name == "commands":
            headers += [f"Seconds, {label}", "Peak memory"]
            cells = {
                row: [f"{used['seconds']:.2f}", f"{used['gigabytes']} GB"] for row, used in figures.items()
            }
        else:
            headers += [label, "Ratio"]
            cells = _rates(figures)
        for row, added in cells.items():
            earlier = rows.get(row, [row])
            rows[row] = [*earlier, *[""] * (len(headers) - len(earlier) - len(added)), *added]
    return markdown(headers, rows.values())


def _rates(rates: dict[str, float]) -> dict[str, list[str]]:
    """Of the ways to run the bare encoder or spancat, only the fastest is shown."""
    best: dict[str, float] = {}
    for name, rate in rates.items():
        name = name.partition(",")[0] if name.startswith(("bare encoder", "spancat")) else name
        best[name] = max(rate, best.get(name, 0))
    yardstick = best.get("GLiNER") or best.get("spancat") or best.get("bare encoder")
    return {
        name: [f"{rate:,.0f}", f"{rate / yardstick:.2f}" if yardstick else ""] for name, rate in best.items()
    }
