"""Figures, as PNG bytes, from what a result.json holds."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

Result = dict[str, Any]
P = ParamSpec("P")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]
STYLE: Any = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "text.parse_math": False,  # names from users' files stay text
    "figure.constrained_layout.use": True,
}
MOST_BARS = 12


def png(draw: Callable[P, Figure]) -> Callable[P, bytes]:
    @wraps(draw)
    def rendered(*args: P.args, **options: P.kwargs) -> bytes:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            draw(*args, **options).savefig(buffer := io.BytesIO(), format="png", dpi=120)
        return buffer.getvalue()

    return rendered


def _short(text: str, most: int = 58) -> str:
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def band(axes: Any, x: Any, mean: Any, error: Any, label: str, floor: float = -np.inf) -> None:
    mean, error = np.array(mean, dtype=float), np.array(error, dtype=float)
    (line,) = axes.plot(x, mean, label=label, linewidth=2)
    axes.fill_between(x, np.maximum(mean - error, floor), mean + error, color=line.get_color(), alpha=0.18, linewidth=0)


@png
def regret_plot(result: Result) -> Figure:
    figure, methods = Figure((7.5, 4.2)), result["methods"]
    axes, trials = figure.subplots(), methods[result["method"]]["trials"]
    spread = (
        f"mean of {trials:,} trials ± 1 standard error"
        if trials > 1
        else "one trial ± 1 standard error of the true values"
    )
    if result["regret"] is None:
        rows = [r for r in result["candidates"] or result["policies"] if r["estimate"] is not None]
        key = (
            "score"
            if result["candidates"]
            else "posterior_mean"
            if rows and rows[0]["posterior_mean"] is not None
            else "estimate"
        )
        rows = sorted(rows, key=lambda row: -row[key])[:MOST_BARS][::-1]
        axes.plot([row[key] for row in rows], range(len(rows)), "o")
        axes.set_yticks(range(len(rows)), [_short(row["label"]) for row in rows], fontsize=8)
        axes.set_xlabel(
            key.replace("_", " ") + " (proxy)" * (result["estimates_are_proxies"] and key != "posterior_mean")
        )
        figure.suptitle("The leaders. Regret is unknown without every true value.", fontsize=11)
    elif result["budget"]:
        for name, method in methods.items():
            band(axes, range(result["budget"] + 1), method["regret_curve"], method["regret_error"], name, floor=0)
        axes.set(
            xlabel="online episodes", ylabel="simple regret", xlim=(0, result["budget"]), title=spread.capitalize()
        )
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(ncols=1 + len(methods) // 6)
    else:
        regrets, errors = ([method[key][-1] for method in methods.values()] for key in ("regret_curve", "regret_error"))
        axes.bar_label(axes.barh(list(methods), regrets, 0.5, xerr=errors, color=COLOURS[0]), fmt="%.3g", padding=4)
        axes.set(
            xlabel="simple regret with no online episode", title=spread.capitalize(), ylim=(len(methods) + 0.5, -1.5)
        )
        axes.set_xlim(left=0)
    return figure


@png
def truth_plot(result: Result) -> Figure:
    figure = Figure((7.5, 3.6))
    shown = [
        (key, name)
        for key, name in (("estimate", "offline estimate"), ("posterior_mean", "estimate after the episodes"))
        if any(row[key] is not None for row in result["policies"])
    ]
    for axes, (key, name) in zip(figure.subplots(1, len(shown), squeeze=False, sharey=True)[0], shown):
        rows = [row for row in result["policies"] if None not in (row[key], row["true_value"])]
        axes.plot([row[key] for row in rows], [row["true_value"] for row in rows], "o", alpha=0.55, markersize=5)
        for row in (row for row in rows if row["id"] == result["selected"]):
            axes.plot(row[key], row["true_value"], "*", markersize=15, color=COLOURS[1])
        proxy = key == "estimate" and result["estimates_are_proxies"]
        if rows and not proxy:
            axes.axline((rows[0]["true_value"],) * 2, slope=1, color="#999999", linewidth=1, linestyle="--")
        axes.set(xlabel=name + " (a proxy, not a return)" * proxy)
    figure.axes[0].set_ylabel("true value")
    figure.suptitle("The star is the chosen policy.", fontsize=10)
    return figure


@png
def budget_plot(result: Result) -> Figure:
    rows = sorted((row for row in result["policies"] if row["episodes"]), key=lambda row: -row["episodes"])
    rest, rows = rows[MOST_BARS:], rows[:MOST_BARS]
    bars = [(_short(row["label"]), row["episodes"], COLOURS[row["id"] == result["selected"]]) for row in rows]
    bars += [(f"{len(rest)} others", sum(row["episodes"] for row in rest), "#999999")] * bool(rest)
    labels, counts, colours = zip(*bars)
    figure = Figure((7.5, 0.9 + 0.27 * len(bars)))
    axes = figure.subplots()
    axes.barh(range(len(bars)), counts, color=colours)
    axes.set_yticks(range(len(bars)), labels, fontsize=8)
    axes.set(xlabel="online episodes (the chosen policy in orange)", ylim=(len(bars) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@png
def curves_plot(curves: dict[str, dict[str, np.ndarray]], labels: dict[str, str]) -> Figure:
    """One panel per metric, and one colour per setting."""
    metrics = sorted({name for run in curves.values() for name in run} - {"step"})
    settings, rows = sorted({labels[run] for run in curves}), -(-len(metrics) // 2)
    figure, lines = Figure((7.5, 0.6 + 2.3 * rows)), {}
    for index, metric in enumerate(metrics):
        axes = figure.add_subplot(rows, min(2, len(metrics)), index + 1, title=metric.replace("_", " "), xlabel="step")
        for run, found in ((run, found) for run, found in curves.items() if metric in found):
            colour = COLOURS[settings.index(labels[run]) % len(COLOURS)]
            values = np.where(np.abs(found[metric]) < 1e30, found[metric], np.nan)
            (lines[labels[run]],) = axes.plot(found["step"], values, "-", color=colour, linewidth=1, alpha=0.8)
        axes.xaxis.set_major_locator(MaxNLocator(4))
    if len(settings) <= len(COLOURS):
        figure.legend(
            lines.values(), [_short(label, 40) for label in lines], loc="outside lower center", ncols=2, fontsize=8
        )
    return figure
