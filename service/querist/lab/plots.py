"""Learning curves and p-value plots, drawn on axes that the caller owns."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from querist.features.arrays import Floats
from querist.lab.statistics import margin

COLOURS = ("#555555", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255")
DASHES = ("-", "--", "-.", ":")


def _line(axes: Axes, labels: Sequence[int], values: Floats, place: int, name: str) -> str:
    """Draws one entry's line and returns its colour, which is the same in every plot."""
    turn, shade = divmod(place, len(COLOURS))
    style = DASHES[turn % len(DASHES)] + ("o" if len(labels) < 3 else "")
    axes.plot(labels, values, style, color=COLOURS[shade], linewidth=1.6, label=name.replace("$", r"\$"))
    axes.set_xlabel("Labels")
    axes.grid(visible=True, alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return COLOURS[shade]


def learning_curves(
    axes: Axes, labels: Sequence[int], curves: Mapping[str, Floats], full: Mapping[str, float]
) -> None:
    """Means with 95% bands, and dotted lines at the `full` scores of the entries that have one."""
    for place, (name, trials) in enumerate(curves.items()):
        mean, half = trials.mean(axis=0), np.nan_to_num(margin(trials))
        colour = _line(axes, labels, mean, place, name)
        axes.fill_between(labels, *np.clip([mean - half, mean + half], 0, 1), color=colour, alpha=0.12, lw=0)
        if name in full:
            axes.axhline(full[name], color=colour, linestyle=":", linewidth=1.2)


def p_value_plot(axes: Axes, labels: Sequence[int], p_values: Mapping[str, Floats | None]) -> None:
    for place, (name, values) in enumerate(p_values.items()):
        if values is not None:
            _line(axes, labels, np.maximum(values, 1e-4), place, name)
    axes.axhline(0.05, color="black", linewidth=1)
    axes.set(yscale="log", ylim=(8e-5, 1.2), ylabel="p-value")


def recall_curves(axes: Axes, recalls: Mapping[str, Sequence[Floats]], pool: int, target: float) -> None:
    """Each trial's recall after 0, 1, 2... documents, beside the target and what random reading expects."""
    longest = max(len(trial) for trials in recalls.values() for trial in trials) - 1
    _line(axes, range(longest + 1), np.arange(longest + 1) / pool, 0, "random order, expected")
    for place, (name, (first, *others)) in enumerate(recalls.items(), 1):
        colour = _line(axes, range(len(first)), first, place, name)
        for trial in others:
            axes.plot(trial, color=colour, linewidth=1, alpha=0.5)
    axes.axhline(target, color="black", linestyle=":", linewidth=1.2)
    axes.set(xlabel="Documents read", ylabel="Recall")


def table_curves(axes: Axes, curves: Sequence[Mapping[int, float]], target: float) -> None:
    """Each trial's accuracy by its number of labels, beside the target."""
    for place, curve in enumerate(curves):
        _line(axes, list(curve), np.array(list(curve.values())), 1, "_" if place else "a trial")
    axes.axhline(target, color="black", linestyle=":", linewidth=1.2)
    axes.set(ylabel="Accuracy of the table")
