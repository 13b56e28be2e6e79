"""Commands that register endpoints, and have a language model label a session."""

import os
from typing import TYPE_CHECKING

import click

from querist.cli.options import json_option, together, with_client
from querist.cli.output import TEXT_WIDTH, counted, one_line, report, table

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.sessions import Status

_target = together(
    click.argument("session"),
    click.argument("endpoint"),
    click.option("--budget", type=int, required=True, help="The most documents to send, in all."),
)


@click.group()
def endpoints() -> None:
    """Register OpenAI-compatible servers, for labels or embeddings."""


@endpoints.command()
@click.argument("name")
@click.argument("address")
@click.option("--model", required=True, help="As the server names it.")
@click.option("--ask-key", is_flag=True, help="Ask for its API key. [default: QUERIST_ENDPOINT_KEY, or none]")
@json_option
@with_client
def add(client: "Client", name: str, address: str, model: str, ask_key: bool, as_json: bool) -> None:
    """Register the server at ADDRESS, such as http://localhost:8080/v1, in place of any under NAME."""
    key = click.prompt("API key", hide_input=True, err=True) if ask_key else os.getenv("QUERIST_ENDPOINT_KEY")
    added = client.register_endpoint(name, address, model, key)
    report(as_json, added, f"Registered {name}. Sessions that name it will send their texts to {added.host}.")


@endpoints.command("list")
@json_option
@with_client
def list_endpoints(client: "Client", as_json: bool) -> None:
    """Show the endpoints, without their keys."""
    found = client.endpoints()
    rows = [(each.name, each.url, each.model, "yes" if each.has_key else "no") for each in found]
    report(as_json, found, table(rows, ("name", "address", "model", "key")))


@endpoints.command()
@click.argument("name")
@json_option
@with_client
def delete(client: "Client", name: str, as_json: bool) -> None:
    """Forget an endpoint and its key. All calls to it end."""
    client.delete_endpoint(name)
    report(as_json, {"deleted": name}, f"Deleted endpoint {name}.")


@click.group()
def llm() -> None:
    """Have a language model label a session's documents, as a weak source."""


@llm.command()
@_target
@json_option
@with_client
def preview(client: "Client", session: str, endpoint: str, budget: int, as_json: bool) -> None:
    """Send ten of SESSION's documents to ENDPOINT. Shows the prompt, the answers and the budget's tokens."""
    shown = client.session(session).preview_llm(endpoint, budget)
    rows = [
        (
            one_line(each.text, TEXT_WIDTH),
            f"({each.failure})" if each.failure else each.label,
            each.confidence,
        )
        for each in shown.answers
    ]
    cost = f"{shown.host} counts no tokens."
    if tokens := shown.tokens:
        cost = (
            f"{counted(shown.documents, 'document')} would take about {tokens.prompt:,} tokens in "
            f"and {tokens.completion:,} out, at {shown.host}."
        )
    prompt = (f"[{each['role']}]\n{each['content']}" for each in shown.prompt)
    report(as_json, shown, "\n\n".join([*prompt, table(rows, ("document", "answer", "confidence")), cost]))


@llm.command()
@_target
@click.option("--concurrency", type=int, help="Calls at a time. [default: 4]")
@json_option
@with_client
def start(client: "Client", session: str, as_json: bool, **setting: object) -> None:
    """Have ENDPOINT label SESSION, or change its budget. `querist status` shows how it stands."""
    from querist.client.connection import given

    status = client.session(session).update(llm=given(setting))
    report(as_json, status, table(llm_rows(status)))


@llm.command()
@click.argument("session")
@json_option
@with_client
def stop(client: "Client", session: str, as_json: bool) -> None:
    """Send no more of SESSION's documents. The labels stay."""
    report(as_json, client.session(session).update(llm=None), f"No language model labels {session} now.")


def llm_rows(session: "Status") -> list[tuple[str, object]]:
    if not (session.llm and (status := session.llm_status)):
        return []
    failures = [f"{count:,} {cause}" for cause, count in status.failures.items()]
    return [
        ("language model", f"{session.llm.endpoint} at {status.host or 'no address'}"),
        ("  state", status.state + (f": {status.message}" if status.message else "")),
        ("  sent", f"{status.spent:,} of {session.llm.budget:,}, in {counted(status.calls, 'call')}"),
        ("  labels", status.labels),
        ("  tokens", f"{status.prompt_tokens:,} in, {status.completion_tokens:,} out"),
        ("  failures", failures),
    ]
