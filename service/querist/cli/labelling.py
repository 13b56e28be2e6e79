"""Labelling in the terminal."""

import getpass
import re
import shutil
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from querist.cli.options import be_patient, with_client
from querist.cli.output import cell, counted, one_line, say
from querist.errors import Invalid, QueristError

if TYPE_CHECKING:
    from querist.client import Client, Session
    from querist.schemas.labelling import Query
    from querist.schemas.sessions import Status
    from querist.sessions.documents import Label

_ACTIONS = ("skip", "undo", "more", "quit")
_WAIT_SECONDS = 2  # for a ranking that has learnt from the last answer
_SHOWN_CHARACTERS = 2_000
_NOTHING_LEFT = {
    "no_documents": "The session has no documents yet. Add some with `querist import`.",
    "all_labelled": "Every document is labelled.",
    "all_leased": "The remaining documents are with other annotators. Try again later.",
    "only_skipped": "Only documents that you skipped are left.",
    "stopped": "The session has stopped itself. `querist quality` says why.",
}


@click.command()
@click.argument("session")
@click.option(
    "--annotator", "-a", metavar="NAME", help="Who labels. [default: the key's annotator, or your user name]"
)
@click.option("--count", "-n", type=click.IntRange(min=1), help="Stop after so many labels.")
@click.option(
    "--suggestions/--no-suggestions", default=True, help="Show the model's guess; Enter accepts it."
)
@with_client
def label(
    client: "Client", session: str, annotator: str | None, count: int | None, suggestions: bool
) -> None:
    """Label documents in the terminal.

    Answer with a class's number, its name or a part of its name; in a multi-label session with several,
    between commas. If no class fits, answer -, which in other sessions a note may follow. Each answer is
    stored at once.
    """
    target = client.session(session)
    labeller = TerminalLabeller(
        target, target.status(), annotator or client.me().annotator or getpass.getuser(), suggestions
    )
    be_patient(client)
    try:
        labeller.work(count)
    except (KeyboardInterrupt, EOFError):
        say()
    finally:
        client.connection.retry_seconds = 0
        labeller.release()
        say(f"You labelled {counted(labeller.labelled, 'document')}.")


class Menu:
    """Turns what was typed into a label."""

    def __init__(self, names: list[str], multi_label: bool) -> None:
        self.names = names
        self.multi_label = multi_label
        self.numbered = not any(name.isdecimal() for name in names)  # or "1" would mean two things

    def __str__(self) -> str:
        width = shutil.get_terminal_size().columns
        rows = [""]
        for number, name in enumerate(map(one_line, self.names), 1):
            entry = f"[{number}] {name}   " if self.numbered else f"[{name}]   "
            if rows[-1] and len(rows[-1] + entry) > width:
                rows.append("")
            rows[-1] += entry
        return "\n".join(map(str.rstrip, rows))

    def action(self, typed: str) -> str | None:
        """A class's own name wins over an action, which then needs a slash."""
        word = typed.casefold().removeprefix("/")
        if not self.multi_label and not self._named(typed) and typed.partition(" ")[0] == "-":
            return "none"
        return (
            None if self._named(typed) else next((each for each in _ACTIONS if word in (each, each[0])), None)
        )

    def label(self, typed: str) -> "Label":
        if not self.multi_label:
            return self._one(typed)
        if self._named(typed):
            return [self._one(typed)]
        parts = re.split(r"[,\s]+" if re.fullmatch(r"[\d,\s]+", typed) else ",", typed)
        return [] if typed == "-" else list(dict.fromkeys(self._one(part.strip()) for part in parts if part))

    def _named(self, typed: str) -> list[str]:
        return [name for name in self.names if name.casefold() == typed.casefold()]

    def _one(self, typed: str) -> str:
        if self.numbered and typed.isdecimal() and 1 <= int(typed) <= len(self.names):
            return self.names[int(typed) - 1]
        part = typed.casefold()
        matches = (
            self._named(typed)
            or [name for name in self.names if name.casefold().startswith(part)]
            or [name for name in self.names if part in name.casefold()]
        )
        if len(matches) != 1:
            raise Invalid(
                f"{typed!r} could be {', '.join(matches)}." if matches else f"No class matches {typed!r}."
            )
        return matches[0]


class TerminalLabeller:
    """Shows one annotator their queries and stores the answers."""

    def __init__(self, session: "Session", status: "Status", annotator: str, suggestions: bool) -> None:
        self.session = session
        self.status = status
        self.annotator = annotator
        self.suggestions = suggestions
        self.menu = Menu(status.class_names, status.multi_label)
        self.answered: list[tuple[Query, bool]] = []  # and whether with a label, not a skip
        self.open: list[Query] = []  # the last one is on show

    @property
    def labelled(self) -> int:
        return sum(has_label for _, has_label in self.answered)

    def work(self, count: int | None) -> None:
        say(f"Labelling {self.status.id} as {self.annotator}.")
        if self.status.instructions:
            say(self.status.instructions)
        for each in self.status.classes:
            if each.description:
                say(one_line(f"{each.name}: {each.description}"))
        while self.labelled != count and (self.open or self._fetch()) and self._ask(self.open[-1]):
            pass

    def release(self) -> None:
        with suppress(QueristError):  # the leases would expire anyway
            if self.open:
                self.session.release(self.annotator, [query.id for query in self.open])

    def _fetch(self) -> bool:
        reply = self.session.queries(self.annotator, wait=_WAIT_SECONDS)
        self.open = reply.queries
        if not self.open:
            say("\n" + _NOTHING_LEFT.get(reply.empty_because or "", "There is nothing to label now."))
        return bool(self.open)

    def _ask(self, query: "Query") -> bool:
        """Shows the query and acts on the answer. False when the annotator quits."""
        suggestion = query.suggestion if self.suggestions else None
        self._show(query, suggestion)
        while True:
            typed = _prompt()
            match self.menu.action(typed):
                case "quit":
                    return False
                case "more":
                    say(query.text)
                case "skip":
                    self.session.skip(self.annotator, query.id)
                    self.answered.append((self.open.pop(), False))
                    return True
                case "none":
                    self.session.none_of_these(self.annotator, query.id, note=typed[1:].strip())
                    self.answered.append((self.open.pop(), False))
                    return True
                case "undo" if self.answered:
                    self.session.retract(self.annotator, self.answered[-1][0].id)
                    self.open.append(self.answered.pop()[0])
                    return True
                case "undo":
                    say("There is nothing to undo.", fg="yellow")
                case _ if self._store(query, typed, suggestion):
                    return True

    def _store(self, query: "Query", typed: str, suggestion: "Label | None") -> bool:
        try:
            if (label := self.menu.label(typed) if typed else suggestion) is None:
                return False
            self.session.label(self.annotator, {query.id: label})
        except Invalid as error:
            say(one_line(str(error)), fg="yellow")
            return False
        self.answered.append((self.open.pop(), True))
        say(one_line(f"Stored: {cell(label)}"), fg="green")
        return True

    def _show(self, query: "Query", suggestion: "Label | None") -> None:
        say("\n" + one_line(f"--- {query.id} ({self.labelled:,} labelled) ---"), bold=True)
        say(query.text[:_SHOWN_CHARACTERS] or "(no text)")
        if (hidden := len(query.text) - _SHOWN_CHARACTERS) > 0:
            say(f"... {hidden:,} more characters: [m]ore", dim=True)
        say(f"\n{self.menu}", fg="cyan")
        accept = "" if suggestion is None else one_line(f"[Enter] {cell(suggestion)}   ")
        say(f"{accept}[s]kip   [u]ndo   [q]uit   [-] none", dim=True)


def _prompt() -> str:
    typed = input("> ").strip()
    if not sys.stdin.isatty():
        say(typed)
    return typed
