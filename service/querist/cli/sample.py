"""The sample that comes with Querist, for the manual's examples and the first session."""

from importlib.resources import files

import click


def sample_csv() -> bytes:
    return (files("querist.cli") / "sample.csv").read_bytes()


@click.command()
def sample() -> None:
    """Print a CSV file to try Querist on: model-written, model-labelled messages to a shop."""
    click.echo(sample_csv(), nl=False)
