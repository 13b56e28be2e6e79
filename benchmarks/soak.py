"""Keeps the service under a steady, mixed load, and reports whether the memory of any process grows.

PYTHONPATH=tests python benchmarks/soak.py
"""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import click

from harness import Service, Session, corpus, eventually, ok

PROCESSES = {"API": "querist_api", "round worker": "rounds", "bulk worker": "bulk", "Redis": "-server"}
PERIODS = 5  # the first warms up
SLACK = 0.05, 5  # growth that counts as flat: a share, or MiB if that is more


def poll(session, turn):
    """Long polls that are handed back, and now and then a label, since labels rightly take memory."""
    if turn % 10:
        session.poll("reader", count=5)
        ok(session.post("/releases", annotator="reader"))
    else:
        session.answer(1)


def read(session, turn):
    ok(session.post("/predict", texts=[each["text"] for each in corpus(5, seed=turn)], explain=True))
    path = ("/quality", "/review", "/labels", "/events", "/predictions", "/model", "/archive")[turn % 7]
    session.get(path).raise_for_status()
    session.api.get("/metrics").raise_for_status()


def come_and_go(session, turn):
    """A whole life of another session."""
    brief = Session(session.api, f"brief-{turn}", corpus(200, seed=turn + 1), features="auto")
    brief.answer(20, count=2)
    ok(brief.get("/quality"))
    ok(brief.api.delete(brief.path))


LOADS = {poll: 0.1, read: 1, come_and_go: 10}  # seconds a turn


def repeat(load, session, start, end):
    for turn in count():
        time.sleep(max(0, start + turn * LOADS[load] - time.monotonic()))
        if time.monotonic() > end:
            return turn
        load(session, turn)
    return None


@click.command(help=__doc__)
@click.option("--minutes", default=10.0)
def main(minutes):
    with (
        tempfile.TemporaryDirectory() as data,
        Service(Path(data)) as service,
        ThreadPoolExecutor() as threads,
    ):
        session = Session(service.api, "soak", corpus(2_000), features="auto")
        session.answer(2, count=10)
        eventually(lambda: session.poll()["fresh"])
        processes = {name: service.children(word)[0] for name, word in PROCESSES.items()}  # must not restart
        start, samples = time.monotonic(), {name: [[] for _ in range(PERIODS)] for name in processes}
        loads = {load: threads.submit(repeat, load, session, start, start + 60 * minutes) for load in LOADS}
        while (period := int((time.monotonic() - start) / (60 * minutes) * PERIODS)) < PERIODS:
            for name, process in processes.items():
                samples[name][period].append(process.memory_info().rss / 2**20)
            time.sleep(1)
        click.echo(", ".join(f"{load.__name__}: {turns.result()} turns" for load, turns in loads.items()))

    growing = []
    for name, periods in samples.items():
        medians = list(map(statistics.median, periods))
        click.echo(f"{name}: {', '.join(f'{median:.0f}' for median in medians)} MiB")
        if medians[-1] - medians[1] > max(SLACK[0] * medians[1], SLACK[1]):
            growing.append(name)
    if growing:
        raise click.ClickException(f"Memory grows: {', '.join(growing)}.")


if __name__ == "__main__":
    main()
