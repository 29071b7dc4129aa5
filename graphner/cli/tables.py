"""Results on standard output. Users' text is shown as text, never as markup or control codes."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from graphner.console import visible
from graphner.data.files import STANDARD_STREAM, text_output
from graphner.data.records import Entity

_CONFUSIONS_SHOWN = 20


def print_lines(*lines: str) -> None:
    with text_output(STANDARD_STREAM) as stream:
        stream.write("\n".join(lines) + "\n")


def show(result: Mapping[str, Any], as_json: bool, print_result: Callable[[Mapping[str, Any]], None]) -> None:
    if as_json:
        print_lines(json.dumps(result, indent=2))
    else:
        print_result(result)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column names the rows, and the others hold figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(headers))
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(visible, row))
    console = Console(markup=False, emoji=False, color_system=None)
    print_lines(
        *("".join(segment.text for segment in line) for line in console.render_lines(table, pad=False))
    )


def print_scores(scores: Mapping[str, Any]) -> None:
    strata = {"overall": scores}
    for group in ("label", "depth", "length"):
        for name, stratum in scores[f"by_{group}"].items():
            strata[f"{group} {name}"] = stratum
    for name in ("rare", "parent_child", "deep_nested"):
        strata[name.replace("_", "-")] = scores[name]
    if scores["discontinuous"]["support"] or scores["discontinuous"]["predicted"]:
        strata["discontinuous"] = scores["discontinuous"]
    rows = [[name, *_percentages(stratum), str(stratum["support"])] for name, stratum in strata.items()]
    rows.append(["overlap", *_percentages(scores["overlap"]), str(scores["support"])])
    rows.append(["macro", "", "", f"{100 * scores['macro_f1']:.2f}", ""])
    print_table(["", "precision", "recall", "F1", "support"], rows)
    _print_confusions(scores["confusions"])
    if scores["reliability"]:
        rows = [
            [name, f"{tenth['score']:.2f}", f"{tenth['precision']:.2f}", str(tenth["predicted"])]
            for name, tenth in scores["reliability"].items()
        ]
        print_lines("")
        print_table(["score", "mean", "right", "predicted"], rows)


def _print_confusions(confusions: Sequence[Mapping[str, Any]]) -> None:
    mistakes = [each for each in confusions if each["gold"] != each["predicted"]]
    rows = [
        [each["gold"] or "(none)", each["predicted"] or "(none)", str(each["count"])]
        for each in mistakes[:_CONFUSIONS_SHOWN]
    ]
    if rows:
        print_lines("")
        print_table(["gold", "predicted as", "spans"], rows)
    if len(mistakes) > len(rows):
        print_lines(f" --json has the {len(mistakes) - len(rows)} rarer confusions too.")


def print_comparison(comparison: Mapping[str, Any]) -> None:
    p_value = comparison["p_value"]
    rows = [
        ["F1 of the first", f"{100 * comparison['first_f1']:.2f}"],
        ["F1 of the second", f"{100 * comparison['second_f1']:.2f}"],
        ["difference", f"{100 * comparison['difference']:+.2f}"],
        ["p, by paired bootstrap", "too few records" if p_value is None else f"{p_value:.4f}"],
    ]
    print_table(["", ""], rows)


def _percentages(stratum: Mapping[str, Any]) -> list[str]:
    if not stratum["support"] and not stratum["predicted"]:
        return ["-", "-", "-"]
    return [f"{100 * stratum[name]:.2f}" for name in ("precision", "recall", "f1")]


def print_stats(stats: Mapping[str, Any]) -> None:
    shown = dict(stats)
    shown["sentences"] -= shown["texts"]
    if not shown["texts"]:
        del shown["texts"], shown["characters"]
    elif not shown["sentences"]:
        del shown["sentences"], shown["tokens"]
        shown = {name.replace("sentence", "text"): value for name, value in shown.items()}
    rows = []
    for name, value in shown.items():
        if isinstance(value, Mapping):
            rows += [[f"{name.removesuffix('s')} {part}", f"{count:,}"] for part, count in value.items()]
        else:
            rows.append([name.replace("_", " "), f"{value:,}"])
    print_table(["", ""], rows)


def print_entities(text: str, entities: Sequence[Entity]) -> None:
    """The text, then its entities indented by depth."""
    lines = [text]
    for entity in entities:
        indent = "  " * ((entity.depth or 0) + 1)
        lines.append(f"{indent}{entity.text}  [{entity.label} {entity.score:.2f}]")
    print_lines(*map(visible, lines), "")
