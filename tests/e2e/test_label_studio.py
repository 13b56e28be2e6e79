"""Drives a real Label Studio, which `./run e2e` installs."""

import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from threading import Event

import httpx
import pytest

import fake_label_studio
from fake_label_studio import result
from harness import CLASSES, Service, Session, corpus, eventually, free_port, ok

PROGRAM = Path(__file__).parents[2] / ".tools/label-studio/bin/label-studio"
ADA, TOKEN = "ada@example.com", "tokenfortests0123456789"
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SSRF_PROTECTION_ENABLED": "false",  # or it refuses a webhook on loopback
}


def client(url, token):
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Token {token}"}, timeout=60, trust_env=False
    )


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("label-studio")
    options = f"--no-browser --internal-host 127.0.0.1 --port {port} --enable-legacy-api-token"
    account = f"--username {ADA} --password password-for-tests --user-token {TOKEN}"
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [PROGRAM, "start", *options.split(), *account.split()],
            env=os.environ | SETTINGS | {"LABEL_STUDIO_BASE_DATA_DIR": str(folder)},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    http = client(f"http://127.0.0.1:{port}", TOKEN)

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        try:
            return http.get("/health").is_success
        except httpx.TransportError:
            return False

    try:
        eventually(is_up, 600)
        yield http
    finally:
        process.kill()
        process.wait()


class Project:
    """As its annotators use it."""

    def __init__(self, studio, session):
        self.studio, self.session = studio, session
        self.id = self.state()["project"]

    def state(self):
        return ok(self.session.get("/label-studio"))

    def answer(self, *choices, **fields):
        """The next task, truthfully unless told otherwise."""
        task = eventually(
            lambda: (reply := self.studio.get(f"/api/projects/{self.id}/next")).is_success and reply.json()
        )
        given = {"result": result(*choices or [self.session.truth[task["data"]["doc_id"]]])} | fields
        return task, ok(self.studio.post(f"/api/tasks/{task['id']}/annotations/", json=given))

    def read(self, path, **params):
        """Label Studio answers 500 if a task is deleted while it lists them, so such a read is repeated."""
        return ok(
            eventually(lambda: (reply := self.studio.get(path, params=params)).status_code != 500 and reply)
        )

    def tasks(self):
        return self.read("/api/tasks/", project=self.id, fields="all")["tasks"]

    def labels(self):
        return {
            task["data"]["doc_id"]: annotation["result"][0]["value"]["choices"][0]
            for task in self.read(f"/api/projects/{self.id}/export", exportType="JSON")
            for annotation in task["annotations"]
            if not annotation["was_cancelled"]
        }


def labels(session):
    found = ok(session.get("/documents", limit=1000))["documents"]
    return {each["id"]: each["label"] for each in found if each["label"] is not None}


def test_fifty_annotations_end_as_the_same_labels_on_both_sides(studio, service, new_session):
    session, url = new_session(corpus(200)), str(studio.base_url)
    user = ok(
        studio.post("/api/users/", json={"email": "bo@example.com", "username": "bo", "first_name": "Bo"})
    )
    personal = ok(studio.post("/api/token/"))["token"]

    def connect(token, *options):
        command = [sys.executable, "-m", "querist", "label-studio", "connect", session.id, url, *options]
        env = service.env | {"QUERIST_URL": service.url, "LABEL_STUDIO_API_KEY": token}
        subprocess.run(command, env=env, check=True)

    connect(personal, "--poll-seconds", "3600")  # so only webhooks can keep the queue filled
    project, users = Project(studio, session), cycle([{}, {"completed_by": user["id"]}])
    answers = [project.answer(**next(users)) for _ in range(30)]
    eventually(lambda: len(labels(session)) == 30)
    assert any(task["predictions"] for task, _ in answers)

    connect(TOKEN, "--poll-seconds", "1")
    (webhook,) = ok(studio.get("/api/webhooks/", params={"project": project.id}))
    ok(studio.patch(f"/api/webhooks/{webhook['id']}/", json={"is_active": False}))
    skipped, _ = project.answer(was_cancelled=True, result=[])
    answers += [project.answer(**next(users)) for _ in range(20)]
    (edited, edit), (deleted, deletion) = answers[:2]
    other = next(name for name in CLASSES if name != session.truth[edited["data"]["doc_id"]])
    ok(studio.patch(f"/api/annotations/{edit['id']}/", json={"result": result(other)}))
    ok(studio.delete(f"/api/annotations/{deletion['id']}/"))

    theirs = project.labels()
    assert (len(theirs), theirs[edited["data"]["doc_id"]]) == (49, other)
    eventually(lambda: labels(session) == theirs)
    settled = {"labels": 49, "skips": 1, "rejected": 0, "error": None}
    eventually(lambda: settled.items() <= (state := project.state()).items() and state["open_tasks"] >= 10)
    counts = {
        each["name"]: (each["labels"], each["skips"]) for each in ok(session.get("/annotators"))["annotators"]
    }
    assert counts == {ADA: (25, 1), "bo@example.com": (24, 0)}
    sent = [task["data"]["doc_id"] for task in project.tasks()]
    assert len(sent) == len(set(sent))
    first_opinions = {each["id"] for each in session.poll(count=200)["queries"] if each["reason"] != "check"}
    assert first_opinions & set(sent) == {skipped["data"]["doc_id"]}

    ok(service.api.delete(session.path + "/label-studio"))
    assert len(project.tasks()) == 50
    assert deleted["id"] not in [task["id"] for task in project.tasks()]
    assert ok(studio.get("/api/webhooks/", params={"project": project.id})) == []


def test_multi_label_overlap_changed_classes_and_deletions(studio, new_session):
    odd = '<b>"R&D" $5'
    session = new_session(corpus(30), multi_label=True, overlap=2, classes=[*CLASSES, odd])
    session.answer(1, count=6)
    settings = {"url": str(studio.base_url), "token": TOKEN, "queue": 3, "poll_seconds": 0.5}
    ok(session.api.put(session.path + "/label-studio", json=settings))
    project = Project(studio, session)

    def vote(task):
        return ok(session.get(f"/documents/{task['data']['doc_id']}"))["votes"].get(ADA)

    first, _ = project.answer("food", odd.replace("$", "＄"))
    eventually(lambda: vote(first) == ["food", odd])
    ok(
        session.patch(
            rename={"food": "meals"}, merge={"space": "sport"}, classes=["sport", "meals", odd, "art"]
        )
    )
    eventually(lambda: "art" in project.read(f"/api/projects/{project.id}/")["label_config"])
    assert project.read(f"/api/projects/{project.id}/")["maximum_annotations"] == 2
    second, _ = project.answer("food", "space", "art")
    eventually(lambda: vote(second) == ["sport", "meals", "art"])

    eventually(lambda: project.state()["open_tasks"] == 3)
    dropped = project.tasks()[-1]
    ok(studio.delete(f"/api/tasks/{dropped['id']}/"))
    ok(session.api.delete(f"{session.path}/documents/{first['data']['doc_id']}"))
    eventually(lambda: len(tasks := project.tasks()) == 4 and tasks[0]["id"] == second["id"])
    eventually(lambda: {"tasks": 4, "error": None}.items() <= project.state().items())


@pytest.fixture
def fake():
    """The real one cannot be stopped between storing an import and answering it."""
    with fake_label_studio.FakeLabelStudio() as running:
        yield running


def test_workers_take_turns_and_one_killed_after_its_import_leaves_no_duplicates(fake, tmp_path):
    imported, killed, call = Event(), Event(), "POST projects/1/import"

    def stall(act):
        act()
        imported.set()
        killed.wait(60)

    fake.faults[call] = stall
    with Service(tmp_path, workers=2) as service:
        session = Session(service.api, "killed", corpus(12))
        settings = {"url": fake.url, "token": fake_label_studio.TOKEN, "queue": 4, "poll_seconds": 0.1}
        ok(service.api.put(session.path + "/label-studio", json=settings))
        assert imported.wait(60)
        session.answer(3)
        assert fake.calls[-1] == call  # the other worker keeps out
        for worker in service.children("bulk"):
            worker.kill()
        killed.set()
        fake.faults.clear()
        fake.annotate(fake.open_tasks()[0], "food")
        eventually(lambda: ok(session.get("/label-studio"))["tasks"] == 5)
        assert len(fake.documents()) == len(set(fake.documents())) == 5
        assert session.status()["labelled"] == 4
