"""Writes a simulation's folder: `results.json`, and `report.html`, a page that needs no other file."""

import os
from base64 import b64encode
from collections.abc import Callable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def write_report(
    folder: str | os.PathLike[str], summary: Mapping[str, Any], template: str, **values: Any
) -> None:
    """Renders both files before it writes either."""
    environment = Environment(loader=PackageLoader("querist.lab"), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template(template).render(values)
    files = {"results.json": orjson.dumps(summary), "report.html": page.encode()}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        Path(folder, name).write_bytes(content)


def chart(draw: Callable[[Axes], None], height: float) -> str:
    """What `draw` plots, with its legend, as a data URL. The height is in inches."""
    figure = Figure((9.5, height), layout="constrained")
    draw(figure.subplots())
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
