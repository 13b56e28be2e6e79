"""A table that is wanted before the pool is encoded, on the page and with the command."""

import csv
import json
import subprocess
import sys
import threading

from playwright.sync_api import expect

from browser import sign_in
from fake_endpoint import FakeEndpoint
from harness import corpus, eventually, ok, unlabelled


def test_a_waiting_download_shows_its_progress_and_can_be_made_fast(page, service, new_session, tmp_path):
    with FakeEndpoint() as fake:
        ok(service.api.put("/v1/endpoints/slow", json={"url": fake.url, "model": "small"}))
        session = new_session(corpus(3_000), features={"name": "auto", "encoder": "endpoint:slow"})
        session.answer(4, 30)
        hurry = threading.Event()
        fake.fault = lambda body: hurry.wait(len(body["input"]) / 8) and None
        ok(session.post("/documents", documents=unlabelled(corpus(2_900, seed=1))))
        eventually(lambda: ok(session.get("/quality"))["table"]["unencoded"] > 1_000)

        sign_in(page, service.api, f"#/sessions/{session.id}/progress")
        expect(page.locator(".headline")).to_contain_text("That is once it has read")
        with page.expect_download(timeout=120_000) as download:
            page.get_by_role("group", name="Your table").get_by_role("button", name="CSV").click()
            expect(page.get_by_text("Reading the texts first,")).to_be_visible()
            page.get_by_label("Fast table").check()
        expect(page.get_by_text("did not need a close reading. About")).to_be_visible()
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            assert sum(bool(row["querist_label"]) for row in csv.DictReader(file)) == 5_900

        def querist(*arguments):
            command, env = [sys.executable, "-m", "querist", *arguments], {"QUERIST_URL": service.url}
            return subprocess.run(
                command, env=service.env | env, cwd=tmp_path, capture_output=True, check=True
            )

        result = json.loads(querist("export", session.id, "table", "--fast", "-o", "t.xlsx", "--json").stdout)
        assert result["rows"] == 5_900 and result["copied"] > 500 and result["accuracy"]["estimate"] > 0.9
        assert not session.status()["ready"]
        hurry.set()
        (tmp_path / "new.csv").write_text("text\nbread soup garlic oven today people\nein anderer Text\n")
        said = querist("predict", session.id, "--file", "new.csv", "-o", "out.csv", "--fast").stderr.decode()
        assert "% of the texts went on" in said and "food" in (tmp_path / "out.csv").read_text()
        session.ready()
    service.api.delete("/v1/endpoints/slow")
