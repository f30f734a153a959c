"""Tables as CSV or as aligned text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def with_interval(value: float | None, low: float | None, high: float | None) -> str:
    return number(value) + ("" if low is None else f" [{number(low)}, {number(high)}]")


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run these as formulas
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return "" if isinstance(value, float) and math.isnan(value) else value


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(_cell, row) for row in rows)])
    return text.getvalue()


def regret_table(regrets: dict[str, Any]) -> str:
    """From arrays [trials, episodes + 1]. Unknown regret is an empty cell."""
    rows = (
        (method, trial, episodes, regret)
        for method, table in regrets.items()
        for trial, curve in enumerate(table.tolist())
        for episodes, regret in enumerate(curve)
    )
    return as_csv(("method", "trial", "episodes", "regret"), rows)


def curves_table(curves: dict[str, dict[str, Any]]) -> str:
    rows = (
        (run, step, metric, value)
        for run, metrics in curves.items()
        for metric in sorted(metrics.keys() - {"step"})
        for step, value in zip(metrics["step"].tolist(), metrics[metric].tolist())
    )
    return as_csv(("run", "step", "metric", "value"), rows)


def as_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns that line up, in Markdown's syntax."""
    cells = [list(header), *([number(c) if c is None or isinstance(c, float) else str(c) for c in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |" for row in cells)
