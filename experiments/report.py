"""Rewrites the tables in the docs from the result files.

    python experiments/report.py [PAGE.md...]

A table stands between `<!-- KIND ARGUMENT... -->` and `<!-- end -->`. docs/experiments.md lists the kinds.
"""

import argparse
import re
from pathlib import Path

import few_labels_tables
import tables
import typesetting
from results import RESULTS, Setup
from speed import tables as speed_tables

HERE = Path(__file__).parent
PAGES = [*sorted((HERE.parent / "docs").glob("*.md")), *sorted(HERE.glob("*.md"))]
KINDS = {
    "scores": tables.scores,
    "cost": tables.cost,
    "strata": tables.strata,
    "trials": tables.trials,
    "discontinuous": tables.discontinuous,
    "reliability": tables.reliability,
    "ingredients": tables.ingredients,
    "comparison": lambda root, setup, study: tables.comparison(Setup(setup, root), study),
    "few-labels": few_labels_tables.table,
    "speed": speed_tables.section,
    "typesetting": typesetting.table,
    "normalising": typesetting.cost_table,
}
_TABLE = re.compile(rf"^(<!-- ({'|'.join(KINDS)})\s(.*?) -->\n).*?^<!-- end -->$", re.DOTALL | re.MULTILINE)


def filled(page: str, root: Path = RESULTS) -> str:
    return _TABLE.sub(
        lambda match: f"{match[1]}{KINDS[match[2]](root, *match[3].split())}\n<!-- end -->", page
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    for path in options.pages:
        path.write_text(filled(path.read_text("utf-8"), options.results), "utf-8")
