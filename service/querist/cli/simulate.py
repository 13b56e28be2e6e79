"""`querist simulate`: compare strategies on a labelled file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from querist.cli.options import FILE, FINISH_HELP, finish_target, name_or_json
from querist.cli.output import say
from querist.cli.reading import file_options

NOT_WITH_FIND = {"folds", "test_share", "every", "one_against_rest", "stop_rule"}
NOT_WITH_FINISH = {*NOT_WITH_FIND, "find", "description", "budget", "start", "strategy"}


def _methods(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[Any]:
    return [name_or_json(context, option, value) for value in values]


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder to write."
)
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    callback=_methods,
    help="Repeat to compare. [default: auto]",
)
@click.option(
    "--learner", default="auto", callback=name_or_json, help="By default, what suits each strategy."
)
@click.option("--features", default="auto", callback=name_or_json, help="By default, what suits the learner.")
@click.option(
    "--find", callback=name_or_json, help="Search for this class, and count the documents read to its recall."
)
@click.option("--description", help="Of the class to find.")
@click.option("--finish", callback=finish_target, metavar="SHARE", help=FINISH_HELP)
@click.option("--budget", type=int, help="Labels a trial. [default: 200; with --find, until the stop]")
@click.option("--batch", type=int, help="Labels a round. [default: 5; with --find, 10; with --finish, 20]")
@click.option("--trials", type=int, help="Trials, or repeats of the folds. [default: 5, or 1 with --folds]")
@click.option("--seed", type=int, help="The first trial's seed. [default: 0]")
@click.option("--folds", type=int, help="Cross-validate instead of holding documents out.")
@click.option("--test-share", type=float, help="Held out if the file has no test split. [default: 0.25]")
@click.option("--pool", type=int, help="Draw a pool of at most so many documents a trial.")
@click.option("--start", type=int, help="Labels of each class to start with. [default: 0]")
@click.option("--every", type=int, help="Rounds between measurements. [default: 1]")
@click.option(
    "--one-against-rest", is_flag=True, default=None, help="Run a two-class session for each class."
)
@click.option("--stop-rule", help="The advice to record, or none. [default: stability]")
@file_options
@click.option("--label-column", help="If it has no usual name.")
@click.option("--jobs", type=click.IntRange(min=1), help="Processes. [default: one a core]")
def simulate(
    file: Path,
    out: Path,
    strategies: list[Any],
    features: Any,
    label_column: str | None,
    **options: Any,
) -> None:
    """Compare strategies with random sampling on a labelled FILE; needs no server.

    Writes report.html and results.json. A strategy, learner or kind of features is a name, or JSON
    such as '{"name": "husf", "depth": 5}'.
    """
    from querist.formats import ReadOptions, read_file

    of_file = {
        name: options.pop(name) for name in ("text_column", "id_column", "sheet", "header", "encoding")
    }
    given = {name: value for name, value in options.items() if value is not None}
    run: Callable[..., None]
    run, unfit, because = _compare, {"description"}, "without --find"
    if "finish" in given:
        run, unfit, because = _finish, NOT_WITH_FINISH, "with --finish"
    elif "find" in given:
        run, unfit, because = _search, NOT_WITH_FIND, "with --find"
    if misplaced := sorted({*given, *(["strategy"] if strategies else [])} & unfit):
        raise click.UsageError(f"--{misplaced[0].replace('_', '-')} does not apply {because}.")
    if "folds" in given:
        given.setdefault("trials", 1)
    vectors = (features.get("name") if isinstance(features, dict) else features) == "vectors"
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # better said before the long part
        raise click.BadParameter(f"cannot write in {str(nearest)!r}", param_hint="--out")
    try:
        reading = ReadOptions(label_column=label_column, vectors=vectors, **of_file)
        documents = read_file(file, reading).documents
        if 0 < (unlabelled := sum(document.label is None for document in documents)) < len(documents):
            click.echo(f"Leaving out {unlabelled:,} documents that have no label.", err=True)
        given |= {"strategies": strategies or ["auto"], "features": features, "progress": True}
        run(documents, out, file.name, **given)
    except OSError as error:
        raise click.ClickException(str(error)) from error
    say(f"Report: {out / 'report.html'}")


def _compare(
    documents: list[Any], out: Path, title: str, stop_rule: str = "stability", **options: Any
) -> None:
    from querist.lab import simulation

    results = simulation.simulate(
        documents, stop=None if stop_rule == "none" else {"rule": stop_rule}, **options
    )
    results.save(out, title)
    width = max(map(len, results.runs))
    for name in results.runs:
        last = f"{results.measure} {results.curves(name)[:, -1].mean():.3f} at {results.labels[-1]} labels"
        say(f"{name:{width}}  {last}, deficiency {results.deficiency(name):.2f}")


def _search(documents: list[Any], out: Path, title: str, **options: Any) -> None:
    from querist.lab.screening import simulate_search

    results = simulate_search(documents, **options)
    results.save(out, title)
    for name in results.searches:
        say(f"Strategy {name}")
        for heading, figure in results.figures(name).items():
            say(f"  {heading}: {figure}")


def _finish(documents: list[Any], out: Path, title: str, strategies: list[Any], **options: Any) -> None:
    from querist.lab.finishing import simulate_finish

    results = simulate_finish(documents, **options)
    results.save(out, title)
    for heading, figure in results.figures().items():
        say(f"{heading}: {figure}")
