"""Large uploads, files that hold far more than their size, and the table, while another session is polled.

PYTHONPATH=tests python benchmarks/uploads.py [upload] [packed] [table]
Starts a service of its own. Memory is that of the API and its reading process together.
"""

import argparse
import gzip
import io
import tempfile
import threading
import time
import zipfile
from contextlib import contextmanager, suppress

import psutil
import pyarrow
import xlsxwriter
from pyarrow import parquet

from harness import Service, Session, corpus, ok


@contextmanager
def watched(service, name):
    """Prints a row of the results for what runs inside, which adds its outcome to the list."""
    bystander, (api,) = (
        Session(service.client(service.key), "bystander", corpus(50)),
        service.children("querist_api"),
    )
    polls, memory, outcome, done = [], [], [], threading.Event()

    def poll():
        while not done.wait(0.02):
            started = time.perf_counter()
            answered = bystander.post("/queries", annotator="ann").is_success
            polls.append(time.perf_counter() - started if answered else float("inf"))

    def measure():
        while not done.wait(0.02):
            with suppress(psutil.NoSuchProcess):
                memory.append(sum(each.memory_info().rss for each in (api, *api.children())))

    service.redis.slowlog_reset()
    threads = [threading.Thread(target=each) for each in (poll, measure)]
    for thread in threads:
        thread.start()
    started = time.perf_counter()
    try:
        yield outcome
    finally:
        seconds = time.perf_counter() - started
        done.set()
        for thread in threads:
            thread.join()
    held = max((each["duration"] / 1000 for each in service.redis.slowlog_get(128)), default=0)
    print(
        f"| {name} | {outcome[0]} | {seconds:.1f} s | {f'{held:.0f}' if held else 'under 10'} ms | "
        f"{max(polls, default=0) * 1000:.0f} ms | {max(memory, default=0) / 2**20:.0f} MB |",
        flush=True,
    )
    service.api.delete(bystander.path)


def as_csv(size, state="open", labelled=1):
    rows = (
        f"{each['id']},{each['text']} {n},{each['text'] * 3},{state},"
        f"{'' if n % labelled else each['label']}\n"
        for n, each in enumerate(corpus(size))
    )
    return ("id,subject,body,state,label\n" + "".join(rows)).encode()


def send(service, session, name, body):
    with watched(service, f"{name} ({len(body) / 1000:,.0f} KB)") as outcome:
        outcome.append(service.api.post(session.path + "/documents", content=body, timeout=600).status_code)


def upload(service, size):
    session = Session(service.api, "large")
    send(service, session, f"{size:,} labelled rows", as_csv(size))
    send(service, session, "The same, with changed metadata", as_csv(size, "closed"))
    ok(service.api.delete(session.path))


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return out.getvalue()


def workbook(rows):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["text", "x" * 30_000])
    sheet = b"<worksheet><sheetData><row><c t='s'><v>0</v></c></row>%b</sheetData></worksheet>" % rows
    with zipfile.ZipFile(out) as parts:
        return zipped((name, sheet if "sheet1" in name else parts.read(name)) for name in parts.namelist())


def in_parquet(text, rows):
    column = pyarrow.DictionaryArray.from_arrays(pyarrow.repeat(0, rows), [text])
    parquet.write_table(
        pyarrow.table({"text": column}), out := io.BytesIO(), compression="zstd", store_schema=False
    )
    return out.getvalue()


def packed(service, _):
    session, size = Session(service.api, "packed"), 250_000_000
    files = {
        "gzip: a list of `{}`": lambda: gzip.compress(b"[%b{}]" % (b"{}," * (size // 3))),
        "gzip: one document of small objects": lambda: gzip.compress(
            b'{"n":[%b0]}' % (b'{"a":1},' * 3_300_000)
        ),
        "gzip: lines of `{}`": lambda: gzip.compress(b'{"text":"a"}\n' + b"{}\n" * (size // 3)),
        "gzip: one row of commas": lambda: gzip.compress(b"text,id\n" + b"," * size),
        "gzip: blank lines": lambda: gzip.compress(b"text,id\n" + b"\n" * size),
        "gzip: references": lambda: gzip.compress(b"TY  - JOUR\nER  -\n" * (size // 17)),
        "zip: 300,000 files": lambda: zipped((f"{n}.txt", "a") for n in range(300_000)),
        "XLSX: 10 million cells": lambda: workbook((b"<row>%b</row>" % (b"<c><v>1</v></c>" * 100)) * 110_000),
        "XLSX: one long text in every row": lambda: workbook(b"<row><c t='s'><v>1</v></c></row>" * 200_000),
        "Parquet: 20 million rows": lambda: in_parquet("a", 20_000_000),
        "Parquet: one long text in every row": lambda: in_parquet("a" * 900_000, 2_000),
    }
    for name, make in files.items():
        send(service, session, name, make())


def table(service, size):
    session = Session(service.api, "table")
    ok(
        service.api.post(
            session.path + "/documents", content=as_csv(size * 2 // 5, labelled=500), timeout=600
        )
    )
    while not session.status()["ready"]:
        time.sleep(1)
    for format in ("csv", "jsonl", "parquet", "xlsx"):
        with watched(service, f"A table of {size * 2 // 5:,} rows as {format}") as outcome:
            outcome.append(session.get("/table", format=format).status_code)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (upload, packed, table)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--documents", type=int, default=250_000, help="the table has two fifths as many")
    arguments = parser.parse_args()
    print("| Request | Status | Time | Longest in Redis | Slowest poll | Memory |\n|---|---|---|---|---|---|")
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder, Service(folder) as running:
            parts[part](running, arguments.documents)
