"""Figures for experiments and benchmarks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from offrl.report.plots import COLOURS, band, png


def _error(values: np.ndarray) -> Any:
    return values.std(0, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.zeros(values.shape[1:])


@png
def dots_plot(groups: Mapping[str, Sequence[float]], label: str) -> Figure:
    """Each value, and each group's mean with its standard error."""
    figure = Figure((7.5, 1 + 0.32 * len(groups)))
    axes = figure.subplots()
    for row, values in enumerate(np.array(values) for values in groups.values()):
        axes.plot(values, row + np.linspace(-0.2, 0.2, len(values)), ".", color=COLOURS[0], alpha=0.4)
        axes.errorbar(values.mean(), row, xerr=_error(values), fmt="o", color=COLOURS[1])
    axes.set_yticks(range(len(groups)), list(groups))
    axes.set(xlabel=label, ylim=(len(groups) - 0.4, -0.6))
    return figure


@png
def panels_plot(
    x: Sequence[float], panels: Mapping[str, Mapping[str, np.ndarray]], xlabel: str, ylabel: str, scale: str = "linear"
) -> Figure:
    """In each panel, lines of the mean ± standard error of arrays [repeats, len(x)]."""
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = -(-len(panels) // columns)
    figure = Figure((7.5, 4) if len(panels) == 1 else (3.4 * columns, 0.5 + 2.7 * rows))
    for index, (title, lines) in enumerate(panels.items()):
        axes = figure.add_subplot(
            rows, columns, index + 1, title=title, xlabel=xlabel, ylabel=ylabel if index % columns == 0 else ""
        )
        axes.set_yscale(scale)
        axes.yaxis.set_major_formatter("{x:g}")  # a log scale would write TeX, which these plots show as text
        for name, values in lines.items():
            band(axes, x, values.mean(0), _error(values), name)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def lines_plot(x: Sequence[float], lines: Mapping[str, np.ndarray], xlabel: str, ylabel: str) -> bytes:
    return panels_plot(x, {"": lines}, xlabel, ylabel)


@png
def scatter_plot(panels: Mapping[str, tuple[np.ndarray, np.ndarray]], ylabel: str) -> Figure:
    figure = Figure((max(5.0, 2.8 * len(panels)), 3.2))
    for axes, (xlabel, (x, y)) in zip(figure.subplots(1, len(panels), squeeze=False, sharey=True)[0], panels.items()):
        axes.plot(x, y, "o", alpha=0.45, markersize=4)
        axes.set(xlabel=xlabel)
    figure.axes[0].set_ylabel(ylabel)
    return figure
