from xml.etree.ElementTree import fromstring

from fake_label_studio import result
from harness import CLASSES, ok

ADA, BO = "ada@example.com", "bo@example.com"


def test_labels_edits_deletions_and_skips_come_back_under_each_users_name(link, studio):
    linked = link().connect()
    first, second, third, _ = studio.open_tasks()
    studio.annotate(first, "sport")
    studio.annotate(second, "food", user="bo")
    studio.annotate(third, "space")
    linked.synced()
    assert [linked.votes(task) for task in (first, second)] == [{ADA: "sport"}, {BO: "food"}]
    assert len(studio.open_tasks()) == 4

    studio.annotate(first, "food")
    studio.erase(second, "bo")
    studio.annotate(third, skip=True)
    linked.synced()
    assert [linked.votes(task) for task in (first, second, third)] == [{ADA: "food"}, {}, {}]
    kinds = sorted(event["kind"] for event in linked.session.events())
    assert kinds == ["label"] * 4 + ["retract"] * 2 + ["skip"]
    counts = {"tasks": 7, "open_tasks": 5, "labels": 1, "skips": 1, "rejected": 0, "error": None}
    assert counts.items() <= linked.state().items()
    offered = set(linked.session.ids(count=20))
    assert offered == set(linked.session.truth) - set(studio.documents()) | {third["data"]["doc_id"]}


def test_documents_stay_out_for_longer_than_a_lease_and_while_label_studio_is_down(link, studio):
    linked = link(lease_seconds=0.001).connect()
    studio.faults["GET projects/1"] = lambda _: None
    assert set(linked.session.ids(count=20)) == set(linked.session.truth) - set(studio.documents())
    assert len(studio.documents()) == 4


def test_a_document_with_another_annotator_or_with_a_task_is_not_sent(link, studio):
    linked = link(size=7)
    mine = linked.session.ids(count=2)
    linked.connect()
    for task in studio.open_tasks():
        studio.annotate(task, skip=True)
    linked.synced()
    assert sorted(studio.documents()) == sorted(set(linked.session.truth) - set(mine))


def test_suggestions_come_along_except_for_audits(link, studio):
    linked = link(size=40, audit_share=0.2)
    session = linked.session
    session.answer(1, count=9)
    linked.connect(queue=10)
    tasks = studio.open_tasks()
    for task in tasks:
        studio.annotate(task, "food")
    linked.synced()
    audits = {event["id"] for event in session.events() if event["reason"] == "audit"}
    assert 0 < sum(task["data"]["doc_id"] in audits for task in tasks) < 10
    for task in tasks:
        shown = [prediction["result"] for prediction in task.get("predictions", ())]
        assert shown in ([[]] if task["data"]["doc_id"] in audits else [[result(name)] for name in CLASSES])


def test_invalid_annotations_are_reported_and_hold_up_no_others(link, studio):
    linked = link().connect()
    tasks = studio.open_tasks()
    for task, choices in zip(tasks, (["music"], ["food", "sport"], [], ["food"]), strict=True):
        studio.annotate(task, *choices)
    state = linked.synced().state()
    assert (state["labels"], state["rejected"], state["error"]) == (1, 3, None)
    assert state["rejections"][-1]["reason"] == "'music' is not a class."

    ok(linked.session.patch(classes=[*CLASSES, "music"]))
    assert linked.synced().votes(tasks[0]) == {ADA: "music"}


def test_multi_label_takes_several_choices_or_none(link, studio):
    linked = link(multi_label=True).connect()
    assert 'choice="multiple"' in studio.project["label_config"]
    both, neither, *_ = studio.open_tasks()
    studio.annotate(both, "food", "sport")
    studio.annotate(neither)
    linked.synced()
    assert [linked.votes(both), linked.votes(neither)] == [{ADA: ["sport", "food"]}, {ADA: []}]


def test_the_project_follows_renamed_merged_and_added_classes(link, studio):
    linked = link().connect()
    tasks = studio.open_tasks()
    studio.annotate(tasks[0], "sport")
    linked.synced()
    odd = '<b>"R&D" $5'
    change = {"rename": {"sport": odd}, "merge": {"space": "food"}, "classes": [odd, "food", "sport"]}
    ok(linked.session.patch(**change))
    linked.synced()
    assert [choice.attrib for choice in fromstring(studio.project["label_config"]).iter("Choice")] == [
        {"value": '<b>"R&D" ＄5', "alias": "sport"},
        {"value": "food"},
        {"value": "space", "hint": "Counts as: food"},
        {"value": "sport", "alias": "sport (3)"},
    ]
    studio.annotate(tasks[1], "space")
    studio.annotate(tasks[2], "sport (3)")
    ok(linked.session.api.delete(linked.path))
    linked.connect(project=1)
    assert [linked.votes(task)[ADA] for task in tasks[:3]] == [odd, "food", "sport"]
    assert len(linked.session.events()) == 3


def test_a_split_class_gets_new_tasks_and_its_old_annotations_give_no_label(link, studio):
    linked = link(4).connect()
    studio.annotate(old := studio.open_tasks()[0], "sport")
    assert linked.synced().votes(old) == {ADA: "sport"}
    ok(linked.session.patch(split={"sport": ["sport", "chess"]}, remove=["space"]))
    linked.synced()
    ok(linked.session.api.delete(linked.path))
    assert linked.connect(project=1).votes(old) == {}
    (new,) = (task for task in studio.open_tasks() if task["data"]["doc_id"] == old["data"]["doc_id"])
    studio.annotate(new, "sport (3)")
    assert linked.synced().votes(old) == {ADA: "sport"}


def test_a_choice_that_leaves_the_config_takes_no_label_along(link, studio):
    linked = link().connect()
    task = studio.open_tasks()[0]
    studio.annotate(task, "sport")
    studio.project["label_config"] = studio.project["label_config"].replace("sport", "Sport")
    assert linked.synced().votes(task) == {ADA: "sport"}


def test_with_overlap_a_task_stays_out_until_enough_users_have_answered(link, studio):
    linked = link(overlap=2).connect()
    task = studio.open_tasks()[0]
    studio.annotate(task, "food")
    linked.synced()
    assert len(studio.open_tasks()) == 4
    assert task["data"]["doc_id"] not in linked.session.ids(count=20)
    studio.annotate(task, "sport", user="bo")
    assert linked.synced().votes(task) == {ADA: "food", BO: "sport"}


def test_a_deleted_document_takes_its_task_along_and_a_deleted_task_leaves_its_label(link, studio):
    linked = link(size=4).connect()
    gone, labelled, unanswered, _ = studio.open_tasks()
    studio.annotate(labelled, "food")
    linked.synced()
    with studio.lock:
        del studio.tasks[labelled["id"]], studio.tasks[unanswered["id"]]
    ok(linked.session.api.delete(f"{linked.session.path}/documents/{gone['data']['doc_id']}"))
    assert linked.synced().votes(labelled) == {ADA: "food"}
    assert sorted(studio.documents()) == sorted(task["data"]["doc_id"] for task in (unanswered, _))


def test_a_correction_in_querist_is_not_undone(link, studio):
    linked = link().connect()
    task = studio.open_tasks()[0]
    studio.annotate(task, "food")
    linked.synced()
    ok(
        linked.session.post(
            "/labels", annotator=ADA, labels=[{"id": task["data"]["doc_id"], "retract": True}]
        )
    )
    assert linked.connect().votes(task) == {}
