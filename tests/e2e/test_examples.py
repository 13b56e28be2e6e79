"""Runs the manual's examples. `console` blocks need more than Querist, such as Docker, and are left out."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from harness import environment, free_port, ok

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNERS = {"sh": ["sh", "-euc"], "python": [sys.executable, "-c"]}


def blocks(page, languages):
    return re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```$", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, RUNNERS)], ids=lambda p: p.name)
def test_a_pages_examples_run_in_order(page, service, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = service.env | {"QUERIST_URL": service.url, "PATH": path}
    for language, code in blocks(page, RUNNERS):
        ran = subprocess.run([*RUNNERS[language], code], cwd=tmp_path, env=env, capture_output=True)
        assert ran.returncode == 0, ran.stderr.decode()


def test_the_json_examples_make_sessions(api):
    examples = [line for page in PAGES for _, code in blocks(page, ["json"]) for line in code.splitlines()]
    assert examples
    for example in map(json.loads, examples):
        settings = {"strategy": example} if "name" in example else example
        session = ok(api.post("/v1/sessions", json={"id": "example", "classes": ["a", "b"]} | settings))
        ok(api.delete(f"/v1/sessions/{session['id']}"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_run_serves_the_sample_and_prints_a_link_that_signs_in(tmp_path):
    port, env = free_port(), environment(data_dir=tmp_path, workers=1)
    with subprocess.Popen([ROOT / "run", "--port", str(port)], env=env, stdout=subprocess.PIPE) as run:
        try:
            token = next(found[1] for line in run.stdout if (found := re.search(rb"#token=(\S+)", line)))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as api:
                key = ok(api.post("/v1/sign-in", json={"token": token.decode()}))["key"]
                api.headers["Authorization"] = f"Bearer {key}"
                poll = {"annotator": "newcomer", "wait": 30}
                assert ok(api.post("/v1/sessions/sample/queries", json=poll))["queries"]
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 0
