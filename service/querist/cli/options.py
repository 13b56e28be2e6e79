"""Options that several commands share."""

import functools
import gc
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from querist.client import Client

Command = Callable[..., Any]

FILE = click.Path(exists=True, path_type=Path)  # or a folder of files
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def with_client(command: Command) -> Command:
    """Adds `--url`, and passes a client as the first argument."""

    @click.option("--url", metavar="URL", help="The service. [default: QUERIST_URL or http://127.0.0.1:8000]")
    @functools.wraps(command)
    def connected(url: str | None, **arguments: Any) -> Any:
        from querist.client import Client

        gc.set_threshold(100_000)  # looking for cycles would take a third of the time to read a large file
        with Client(url, retry_seconds=2) as client:  # a wrong address should be said at once
            return command(client, **arguments)

    return connected


def be_patient(client: "Client") -> None:
    """For long work, once the service has answered: outlast a restart."""
    client.connection.retry_seconds = 60


def name_or_json(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    try:
        return json.loads(value) if value and value.lstrip().startswith("{") else value
    except ValueError as error:
        raise click.BadParameter(
            f'{error}; write a name, or JSON like {{"name": "husf", "depth": 7}}'
        ) from error


def finish_target(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    target = name_or_json(context, option, value)
    return {"accuracy": target} if isinstance(target, str) else target


FINISH_HELP = (
    'Label until this share of the table is sure to be right: 0.95, or {"accuracy": 0.9, "confidence": 0.99}.'
)
_HOW = 'A name, or JSON with "name" and parameters.'
setting_options = together(
    click.option("--strategy", callback=name_or_json, help=f"How to choose queries. {_HOW}"),
    click.option("--learner", callback=name_or_json, help=f"The model. {_HOW}"),
    click.option("--features", callback=name_or_json, help=f"How texts become vectors. {_HOW}"),
    click.option("--instructions", help="Shown to annotators."),
    click.option("--overlap", type=int, help="Annotators a document."),
    click.option("--lease-seconds", type=float, help="How long a query stays with its annotator."),
    click.option("--audit-share", type=float, help="Share of queries drawn at random, to measure quality."),
    click.option("--check-share", type=float, help="Share of queries that are second opinions; 0 for none."),
    click.option(
        "--stop", callback=name_or_json, metavar="JSON", help='When to stop, such as {"budget": 500}.'
    ),
    click.option(
        "--find",
        callback=name_or_json,
        help='Find every document of this class. A name, or JSON such as {"class": "spam", "recall": 0.9}.',
    ),
    click.option("--finish", callback=finish_target, metavar="SHARE", help=FINISH_HELP),
)
