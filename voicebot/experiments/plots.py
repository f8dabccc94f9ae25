"""Learning curve and error bar plots, as rows of panels with 95% confidence intervals."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from voicebot.common.statistics import compute_margin_of_error

RunValues = Sequence[float]


def plot_curves(
    x: Sequence[int],
    x_label: str,
    panels: Mapping[str, Mapping[str, Sequence[RunValues]]],
    title: str,
) -> Figure:
    """Return a line plot. `panels[panel][line][i]` holds the per-run values at `x[i]`."""
    figure, axes = _create_panels(list(panels), title)
    for ax, lines in zip(axes, panels.values(), strict=True):
        for name, points in lines.items():
            means, margins = _compute_means_and_margins(points)
            ax.plot(x, means, label=name)
            ax.fill_between(x, means - margins, means + margins, alpha=0.15)
        ax.set_xlabel(x_label)
    axes[0].legend()
    return figure


def plot_error_bars(
    groups: Sequence[str], panels: Mapping[str, Mapping[str, Sequence[RunValues]]], title: str
) -> Figure:
    """Return an error bar plot. `panels[panel][series][i]` holds the runs of `groups[i]`."""
    figure, axes = _create_panels(list(panels), title)
    positions = np.arange(len(groups))
    for ax, series in zip(axes, panels.values(), strict=True):
        for index, (name, points) in enumerate(series.items()):
            offset = 0.5 * ((index + 0.5) / len(series) - 0.5)
            ax.errorbar(
                positions + offset,
                *_compute_means_and_margins(points),
                fmt="o",
                capsize=3,
                label=name,
            )
        ax.set_xticks(positions, groups, parse_math=False)
    axes[0].legend()
    return figure


def _create_panels(names: Sequence[str], title: str) -> tuple[Figure, Any]:
    figure = Figure((4.2 * len(names), 3.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    axes = figure.subplots(1, len(names), squeeze=False)[0]
    for ax, name in zip(axes, names, strict=True):
        ax.set_title(name)
        ax.grid(alpha=0.3)
    return figure, axes


def _compute_means_and_margins(points: Sequence[RunValues]) -> Any:
    return np.array([(fmean(runs), compute_margin_of_error(runs) or 0) for runs in points]).T
