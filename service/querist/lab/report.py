"""The results as one web page that needs no other file."""

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from querist.lab import plots, statistics
from querist.lab.results import MEASURES, Results


def render(results: Results, title: str) -> str:
    names = list(results.runs)
    paired = results.trials > 1 and len(names) > 1
    others = [measure for measure in MEASURES if measure != results.measure]
    if results.measure == "accuracy":  # with one class a document, micro F1 is the accuracy
        others.remove("micro_f1")
    environment = Environment(
        loader=PackageLoader("querist.lab", "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        title=title,
        results=results,
        measure=MEASURES[results.measure],
        rows=sorted(
            (_row(results, name) for name in names), key=lambda row: -results.curves(row["name"]).mean()
        ),
        several_models=len({run.entry.model for run in results.runs.values()}) > 1,
        curves=_curves(results, results.measure),
        other_curves={MEASURES[measure]: _curves(results, measure) for measure in others},
        p_values=paired and _p_values(results),
        confidence=paired
        and {
            name: [
                statistics.median_confidence(results.curves(name), results.curves(other)) for other in names
            ]
            for name in names
        },
        friedman=results.friedman(),
    )


def _row(results: Results, name: str) -> dict[str, Any]:
    run, last = results.runs[name], results.curves(name)[:, -1]
    stops = [stop for stop in run.stops if stop]
    return {
        "name": name,
        "entry": run.entry,
        "is_baseline": results.baseline(name) == name,
        "last": f"{statistics.Estimate(last.mean(), float(statistics.margin(last))):.3f}",
        "full": f"{results.full(name).mean():.3f}",
        "deficiency": f"{results.deficiency(name):.2f}",
        "saved": results.labels_saved(name),
        "to_full": results.labels_to_full(name),
        "stop": f"{np.median(stops):.0f} ({len(stops)} of {len(run.stops)})" if stops else "not yet",
    }


def _curves(results: Results, measure: str) -> str:
    def draw(axes: Axes) -> None:
        curves = {name: results.curves(name, measure) for name in results.runs}
        full = {name: results.full(name, measure).mean() for name in map(results.baseline, results.runs)}
        plots.learning_curves(axes, results.labels, curves, full)
        axes.set_ylabel(MEASURES[measure])

    return _image(draw, 4.2)


def _p_values(results: Results) -> str:
    against = {name: results.baseline(name) for name in results.runs}
    p_values = {
        name: None
        if name == baseline
        else statistics.p_values(results.curves(name), results.curves(baseline))
        for name, baseline in against.items()
    }
    return _image(lambda axes: plots.p_value_plot(axes, results.labels, p_values), 2.8)


def _image(draw: Callable[[Axes], None], height: float) -> str:
    figure = Figure((9.5, height), layout="constrained")
    draw(figure.subplots())
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
