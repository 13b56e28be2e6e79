"""Time from a key press to the frame that paints the next document, in Chromium against a local service.

python benchmarks/page.py [FILE] [--presses N]; FILE is labelled, and is the sample by default.
"""

import argparse
import statistics
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser import chromium, shown, sign_in
from harness import Service, Session
from querist.formats import read_file

STOPWATCH = """() => {
    window.delays = [];
    let pressed = null;
    addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
    new MutationObserver(() => {
        const [from, painted] = [pressed, new MessageChannel()];
        painted.port1.onmessage = () => delays.push(performance.now() - from);
        if (from !== null) requestAnimationFrame(() => painted.port2.postMessage(null));
        pressed = null;
    }).observe(document.querySelector(".document"), { childList: true });
}"""


def measure(file: str, presses: int) -> list[float]:
    """Milliseconds for each press. The answers are the file's labels, modulo the ten digit keys."""
    documents = [
        {"id": str(row), "text": each.text, "label": each.label}
        for row, each in enumerate(read_file(file).documents)
    ]
    classes = sorted({str(each["label"]) for each in documents})
    with TemporaryDirectory() as folder, Service(Path(folder)) as service, chromium() as browser:
        session = Session(service.api, "page", documents, classes=classes, features="auto")
        page = browser.new_page()
        sign_in(page, service.api, "#/sessions/page")
        shown(page)
        page.evaluate(STOPWATCH)
        for _ in range(min(presses, len(documents) - 1)):
            page.keyboard.press(str((classes.index(session.truth[shown(page)]) + 1) % 10))
        shown(page)
        return list(page.evaluate("delays"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=str(files("querist.cli") / "sample.csv"))
    parser.add_argument("--presses", type=int, default=100)
    delays = measure(**vars(parser.parse_args()))
    median, slow = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
    print(f"{len(delays)} key presses: median {median:.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main()
