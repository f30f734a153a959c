"""Self-contained pages: no script, and nothing fetched."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from offrl.report import plots
from offrl.report.tables import number, with_interval
from offrl.report.wording import INTERVALS, estimate_sentence

MOST_ROWS = 200


def _render(**context: Any) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "number": number,
        "image": lambda png: f"data:image/png;base64,{base64.b64encode(png).decode()}",
    }
    template = environment.from_string(Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8"))
    return template.render(intervals=INTERVALS, with_interval=with_interval, most_rows=MOST_ROWS, **context)


def _study_context(result: plots.Result, regret: bytes) -> dict[str, Any]:
    def standing(row: dict[str, Any]) -> tuple[bool, float]:
        known = next(
            (row[key] for key in ("posterior_mean", "estimate", "online_mean") if row[key] is not None), -float("inf")
        )
        return row["id"] != result["selected"], -known

    rows = result["policies"]
    comparable = sum(
        row["true_value"] is not None and (row["estimate"], row["posterior_mean"]) != (None, None) for row in rows
    )
    return {
        "result": result,
        "estimate": estimate_sentence(result),
        "policies": sorted(rows, key=standing),
        "filled": {key for row in rows for key, value in row.items() if value or (value == 0.0 and key != "episodes")},
        "regret_plot": regret,
        "truth_plot": plots.truth_plot(result) if comparable > 1 else None,
        "budget_plot": plots.budget_plot(result) if any(row["episodes"] for row in rows) else None,
    }


def study_page(result: plots.Result, regret: bytes) -> str:
    return _render(data=result["data"], **_study_context(result, regret))


def pool_page(
    data: dict[str, Any],
    result: plots.Result | None,
    measures: list[str],
    comparison: list[dict[str, Any]],
    curves: dict[str, Any],
    labels: dict[str, str],
) -> str:
    study = _study_context(result, plots.regret_plot(result)) if result else {}
    drawn = plots.curves_plot(curves, labels) if curves else None
    return _render(data=data, measures=measures, comparison=comparison, curves_plot=drawn, **study)
