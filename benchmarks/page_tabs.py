"""How long each tab of the page takes to fill, just after a label, in Chromium against a local service.

python benchmarks/page_tabs.py DATA [--sizes 3000 100000] [--features terms]
The sessions have `finish`, 200 labels, and sentences of IMDb reviews.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np

from browser import chromium, sign_in
from harness import Service
from timing.rig import Rig, duration, row, timed

REPEATS = 3
FILLED = {  # what a tab shows last, and a word of it
    "Label": (".document[aria-busy=false] .id", ""),
    "Find": (".entry", ""),
    "Groups": (".entry.group", ""),
    "Review": ("[role=status]", "disputes"),
    "Progress": (".headline", ""),
}
# Checked in every frame. Playwright's own locators wait up to half a second between their looks.
SHOWS = "([part, word]) => [...document.querySelectorAll(part)].some((e) => e.textContent.includes(word))"


def measure(rig, page, session):
    """Median seconds, by action."""

    def open_tab(name):
        page.get_by_role("link", name=name, exact=True).click()
        page.wait_for_function(SHOWS, arg=FILLED[name])

    def download():
        with page.expect_download() as saving:
            page.get_by_role("group", name="Your table").get_by_role("button", name="CSV").click()
        saving.value.path()

    page.goto(f"{rig.service.url}/#/sessions/{session}/manage")
    seconds = {name: [] for name in [*FILLED, "The table as CSV"]}
    for _ in range(REPEATS):
        for name in FILLED:
            rig.answer(session, rig.ask(session))
            seconds[name].extend(timed(lambda name=name: open_tab(name)))
        seconds["The table as CSV"].extend(timed(download))
    return {name: np.median(each) for name, each in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3_000, 100_000])
    parser.add_argument("--features", default="auto")
    options = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Service(Path(folder) / "data", workers=2, log=subprocess.DEVNULL) as service,
        chromium() as browser,
    ):
        rig, page, found = Rig(service, options.data, Path(folder)), browser.new_page(bypass_csp=True), []
        sign_in(page, service.api)
        for size in options.sizes:
            session = rig.session(f"s{size}", rig.sentences(size), features=options.features, finish={})
            found.append(measure(rig, page, session))
    row("Documents", *(f"{size:,}" for size in options.sizes))
    row(*["---"] * (1 + len(found)))
    for name in found[0]:
        row(name, *(duration(each[name]) for each in found))


if __name__ == "__main__":
    main()
