"""A language model as a source, against a local server. docs/llm.md has the results.

PYTHONPATH=tests python benchmarks/llm.py replay POOL.jsonl.gz ...
    The table's accuracy by the share of rows sent. Each line has `text`, the true `label`, and the `answer`
    and `confidence` that a model once gave, which the server replays.
PYTHONPATH=tests python benchmarks/llm.py speed
    Calls a second, and an annotator's turn meanwhile. Starts a service of its own.
"""

import argparse
import gzip
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from time import monotonic, perf_counter, sleep

import numpy as np
from platformdirs import user_cache_path

from fake_endpoint import FakeEndpoint, labelled
from harness import CLASSES, Service, Session, corpus, eventually, ok
from label_saving.tasks import Sessions, Task
from querist.endpoints.chat import chat
from querist.endpoints.server import Server
from querist.engine.llm import choice, prompt
from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.lab.session import answer
from querist.sessions.label_log import Event
from querist.sessions.settings import Llm

PEOPLE, BATCH = 150, 25  # labels from people, and how many they give at a time


class Replay:
    """The workers' choice of rows and their calls, on a session in memory."""

    def __init__(self, sessions, server, seed):
        settings, prepared = sessions.settings.model_copy(update={"seed": seed}), sessions.prepared
        self.truth, self.texts, self.server = sessions.truth, sessions.task.inputs.texts, server
        self.state = RoundState.begin(
            settings, resolve(settings), prepared.table, prepared.names, len(self.truth)
        )
        self.sent = 0

    @property
    def table(self):
        return choice.table_at(self.state, len(self.state.label_log))

    def ask_people(self):
        for _ in range(PEOPLE // BATCH):
            ranking = run_round(self.state, BATCH)
            answer(self.state, self.truth, ranking.rows, ranking.reasons)

    def ask_model(self, llm):
        while size := choice.batch_size(llm, self.sent):
            if not len(rows := choice.choose(self.table, llm).rows[:size]):
                return
            self.send(llm, rows)

    def send(self, llm, rows):
        settings, log = self.state.settings, self.state.label_log

        def event(row):
            messages = prompt.messages(settings, self.texts[row], [])  # the recorded answers had no examples
            _, name, confidence = prompt.read(
                settings, chat(self.server, messages, prompt.answer_schema(settings))
            )
            return name and Event(
                len(log), row, llm.source, "weak", (settings.class_names.index(name),), "", confidence
            )

        with ThreadPoolExecutor(llm.concurrency) as threads:
            log.extend(list(filter(None, threads.map(event, rows.tolist()))))
        self.sent += len(rows)

    def accuracy(self):
        return (self.table.outcomes(np.arange(len(self.truth))).labels == self.truth).all(axis=1).mean()


def replayed(sessions, server, seed, share, people_first):
    """The accuracy and the share sent. With no `share`, a script sends every row."""
    run, size = Replay(sessions, server, seed), len(sessions.truth)
    llm = Llm(endpoint="replay", budget=int((1 if share is None else share) * size))
    if people_first:
        run.ask_people()
    if share is None:
        run.send(llm, np.arange(size))
    run.ask_model(llm)
    if not people_first:
        run.ask_people()
        run.ask_model(llm)
    return run.accuracy(), run.sent / size


def replay(arguments):
    budgets = {"none": 0, **{f"budget {share:.0%}": share for share in arguments.shares}, "all rows": None}
    for pool in arguments.pools:
        with gzip.open(pool) as file:
            rows = [json.loads(line) | {"split": "pool"} for line in file]
        name = pool.name.partition(".")[0]
        sessions = Sessions(Task.of(rows, arguments.embeddings / f"llm-{name}"))
        recorded = {row["text"]: labelled(row["answer"], row["confidence"]) for row in rows}
        with FakeEndpoint(recorded.get) as fake:
            server = Server("replay", fake.url, "recorded")
            for order in arguments.orders:
                for title, share in budgets.items():
                    runs = [
                        replayed(sessions, server, seed, share, order == "people")
                        for seed in range(arguments.seeds)
                    ]
                    accuracy, sent = np.mean(runs, axis=0)
                    print(
                        f"{name}, {order} first, {title}: {accuracy:.1%} right, {sent:.0%} sent", flush=True
                    )
                    fake.requests.clear()


def turns(session, seconds):
    """The milliseconds from posting a label to holding a fresh query, at five turns a second."""
    times, (id,), end = [], session.ids(), perf_counter() + seconds
    while (started := perf_counter()) < end:
        session.label({id: session.truth[id]})
        (id,) = session.ids()
        times.append(1000 * (perf_counter() - started))
        sleep(0.2)
    return f"turn {median(times):.1f} ms, 95th percentile {np.quantile(times, 0.95):.0f} ms"


def speed(arguments):
    rng, seconds = np.random.default_rng(0), 0.5
    # Labels that the words do not give away keep every row in doubt, so that the calls go on.
    documents = [
        each | {"text": f"{each['text']} w{n}", "label": str(rng.choice(CLASSES))}
        for n, each in enumerate(corpus(10_000))
    ]
    truth = {each["text"]: labelled(each["label"]) for each in documents}
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder) as service,
        FakeEndpoint(truth.get, seconds=seconds) as fake,
    ):
        ok(service.api.put("/v1/endpoints/local", json={"url": fake.url, "model": "slow"}))
        session = Session(service.api, "speed", documents)
        print(f"No language model: {turns(session, 8)}", flush=True)
        for concurrency in arguments.concurrency:
            fake.times.clear()
            ok(session.patch(llm={"endpoint": "local", "budget": 10_000, "concurrency": concurrency}))
            eventually(lambda: fake.times)
            during = turns(session, 15)
            rate = (len(fake.times) - concurrency) / (monotonic() - fake.times[0])  # those that have ended
            print(
                f"Concurrency {concurrency}: {rate * seconds / concurrency:.0%} of the most calls; {during}",
                flush=True,
            )
            ok(session.patch(llm=None))
            sleep(2)
        print(f"Its labels, but no calls: {turns(session, 8)}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    (command := commands.add_parser("replay")).set_defaults(run=replay)
    command.add_argument("pools", type=Path, nargs="+")
    command.add_argument("--seeds", type=int, default=3)
    command.add_argument("--shares", type=float, nargs="*", default=[0.5, 1])
    command.add_argument("--orders", nargs="+", choices=["people", "model"], default=["people", "model"])
    command.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    (command := commands.add_parser("speed")).set_defaults(run=speed)
    command.add_argument("--concurrency", type=int, nargs="+", default=[4, 32])
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
