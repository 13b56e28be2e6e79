"""Our exports go into a real Label Studio, and its exports come back."""

import pytest

from e2e.test_label_studio import studio  # noqa: F401  (a fixture)
from harness import CLASSES, corpus, ok

AWKWARD = ['He said "goal", twice\nand left', "=1+1 café 日本", "<b>soup</b> & {bread}"]


def form(multi_label):
    choices = "".join(f'<Choice value="{name}"/>' for name in CLASSES)
    kind = "multiple" if multi_label else "single"
    return (
        '<View><Text name="text" value="$text"/>'
        f'<Choices name="label" toName="text" choice="{kind}">{choices}</Choices></View>'
    )


def contents(session):
    found = ok(session.get("/documents", limit=1000))["documents"]
    return {each["id"]: (each["text"], each["label"], each["metadata"]) for each in found}


@pytest.mark.parametrize("multi_label", [False, True])
def test_labels_survive_the_way_there_and_back(studio, new_session, multi_label):  # noqa: F811
    documents = corpus(12)
    for document, text in zip(documents, AWKWARD, strict=False):
        document |= {"text": text, "metadata": {"shop": "York", "n": 2**53 + 1}}
    if multi_label:
        documents = [each | {"label": CLASSES[: 1 + n % 3]} for n, each in enumerate(documents)]
    session = new_session(multi_label=multi_label)
    ok(session.post("/documents", documents=documents))

    project = ok(studio.post("/api/projects/", json={"title": "Exported", "label_config": form(multi_label)}))
    path, exported = f"/api/projects/{project['id']}", session.get("/labels", format="label-studio").content
    imported = ok(studio.post(f"{path}/import", files={"file": ("labels.json", exported)}))
    assert (imported["task_count"], imported["annotation_count"]) == (12, 12)
    tasks = ok(studio.get(f"{path}/export", params={"exportType": "JSON"}))
    assert {
        task["data"]["doc_id"]: task["annotations"][0]["result"][0]["value"]["choices"] for task in tasks
    } == {each["id"]: each["label"] if multi_label else [each["label"]] for each in documents}
    # A second annotation makes the flat exports repeat the task.
    ok(
        studio.post(
            f"/api/tasks/{tasks[0]['id']}/annotations/", json={"result": tasks[0]["annotations"][0]["result"]}
        )
    )

    for kind in ("JSON", "JSON_MIN", "CSV", "TSV"):
        theirs, copy = (
            studio.get(f"{path}/export", params={"exportType": kind}).content,
            new_session(multi_label=multi_label),
        )
        ok(copy.api.post(copy.path + "/documents", content=theirs))
        assert contents(copy) == contents(session), theirs
        assert ok(session.api.post(session.path + "/documents", content=theirs))["unchanged"] == 12, kind


@pytest.mark.parametrize("download", ["labels", "table"])
def test_a_csv_export_becomes_tasks(studio, new_session, download):  # noqa: F811
    session = new_session()
    ok(session.post("/documents", documents=[{"id": "a", "text": AWKWARD[0], "label": "sport"}]))
    project = ok(studio.post("/api/projects/", json={"title": "Exported", "label_config": form(False)}))
    exported = session.get(f"/{download}", format="csv").content
    ok(studio.post(f"/api/projects/{project['id']}/import", files={"file": ("export.csv", exported)}))
    [task] = ok(studio.get("/api/tasks/", params={"project": project["id"]}))["tasks"]
    assert (task["data"]["id"], task["data"]["text"]) == ("a", AWKWARD[0])
