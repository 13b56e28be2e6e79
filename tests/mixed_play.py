"""Uses every feature of one session in random order, and keeps the truth and the plain rules beside it.

Each text is about topics, and each topic belongs to a class. A change of classes moves topics between them.
"""

import json
import random
from collections import Counter

from harness import FILLER, Session, ok
from plain_rules import Document, as_json

TOPICS = range(6)
PEOPLE = "ann", "bob", "cy"
STEPS = {
    "work": 10,
    "work_to_the_end": 3,
    "upload": 2,
    "upload_labels": 3,
    "change_an_answer": 3,
    "review": 2,
    "discard": 1,
    "delete": 1,
    "set_goal": 2,
    "set_team": 2,
    "serve": 2,
    "set_learner": 1,
    "upload_own_export": 1,
    "join": 1,
    "change_classes": 2,
}


class Play:
    def __init__(self, api, seed):
        self.rng, self.multi_label = random.Random(seed), seed % 2 == 1
        self.slips = 0.1 if seed % 3 == 2 else 0  # how often "cy" is wrong
        self.new_names = (f"class {n}" for n in range(999))
        self.class_of = {topic: "abc"[topic % 3] for topic in TOPICS}
        self.topics, self.documents, self.lines = {}, {}, Counter()  # by id
        self.without_text, self.duplicates, self.uploaded = 0, {}, 0
        has_classes = seed % 4 < 3
        self.session = Session(
            api,
            f"play-{seed}",
            classes=self.classes if has_classes else [],
            multi_label=self.multi_label,
            finish={"accuracy": 0.9},
            seed=seed,
        )
        self.upload(250, kind=None)
        self.join()
        if not has_classes:
            for id in self.session.ids("ann", 2):
                self.answer("skip" if self.multi_label else "none", "ann", id)
            ok(self.session.post("/groups", count=3, wait=30))
            ok(self.session.patch(classes=self.classes))
            for document in self.documents.values():
                document.change_classes(added=True)

    @property
    def classes(self):
        return sorted(set(self.class_of.values()) - {None})

    def truth(self, id):
        names = [self.class_of[topic] for topic in self.topics[id]]
        return frozenset(names) - {None} if self.multi_label else names[0]

    def guess(self, id, slips):
        if self.rng.random() >= slips:
            return self.truth(id)
        name = self.rng.choice(self.classes)
        return self.truth(id) ^ {name} if self.multi_label else name

    def some(self, count):
        return self.rng.sample(list(self.documents), min(count, len(self.documents)))

    def step(self):
        (name,) = self.rng.choices(list(STEPS), list(STEPS.values()))
        getattr(self, name)()
        return name

    def send(self, rows, kind):
        options = {"labels": {"import": "keep", None: "keep"}.get(kind, kind), "filename": "rows.jsonl"}
        options |= {"source": "rule"} if kind == "weak" else {}
        if kind in ("import", "weak"):
            rows = [row | {"sure": round(self.rng.random(), 2)} for row in rows]
            options |= {"confidence_column": "sure"}
        file = "".join(json.dumps(row) + "\n" for row in rows)
        return ok(self.session.api.post(f"{self.session.path}/documents", params=options, content=file))

    def machine_label(self, id, kind):
        label = self.guess(id, 0 if kind == "verified" else 0.2)
        self.documents[id].upload(kind, "rule" if kind == "weak" else "import", [label])
        return {"label": as_json(label)}

    def upload(self, size=None, kind="any"):
        """A file of new texts, with some repeated and one row without text."""
        rng, rows = self.rng, []
        kind = rng.choice([None, "import", "verified", "weak"]) if kind == "any" else kind
        for _ in range(size or rng.choice([3, 40])):
            id, self.uploaded = f"d{self.uploaded}", self.uploaded + 1
            self.topics[id] = rng.sample(TOPICS, rng.choice([1, 1, 2]) if self.multi_label else 1)
            telling = self.topics[id] if rng.random() < 0.95 else [rng.choice(TOPICS)]
            words = [f"topic{topic}word{rng.randrange(4)}" for topic in telling for _ in range(4)]
            self.documents[id], self.lines[id] = Document(), rng.choice([1] * 15 + [2, 3])
            row = {"id": id, "text": " ".join([*words, *rng.choices(FILLER.split(), k=3), id])}
            rows += [row | (self.machine_label(id, kind) if kind else {})] * self.lines[id]
        self.without_text += 1
        self.send([*rows, {"id": f"blank{self.without_text}", "text": ""}], kind)

    def join(self):
        """Joins a document without answers to an earlier one about the same topics."""
        ids = [id for id in self.documents if id not in self.duplicates.values()]
        for duplicate in [id for id in ids if not self.documents[id].history][-1:]:
            if (kept := next(id for id in ids if self.topics[id] == self.topics[duplicate])) != duplicate:
                ok(self.session.post("/duplicates", ids=[kept, duplicate], same=True))
                self.documents[duplicate] = self.documents[kept]
                if ok(self.session.get(f"/documents/{kept}"))["duplicate_of"]:  # the service chooses
                    kept, duplicate = duplicate, kept
                self.duplicates[duplicate] = kept
                del self.documents[duplicate]

    def upload_own_export(self):
        if file := self.session.get("/labels").content:
            path = f"{self.session.path}/documents?filename=labels.jsonl"
            assert not ok(self.session.api.post(path, content=file))["labelled"]

    def upload_labels(self):
        kind = self.rng.choice(["import", "verified", "weak", "weak"])
        ids = self.some(10 if kind == "verified" else self.rng.choice([10, 999]))
        self.send([{"id": id} | self.machine_label(id, kind) for id in ids], kind)

    def answers(self, name, answers):
        """Each is (kind, id, label)."""
        forms = {"skip": {"skip": True}, "none": {"none_of_these": True}, "retract": {"retract": True}}
        listed = []
        for kind, id, label in answers:
            self.documents[id].answer(kind, name, label)
            given = forms.get(kind.removesuffix("-final"), {"label": as_json(label)})
            note = {"note": "=why, then?"} if "retract" not in kind and self.rng.random() < 0.05 else {}
            listed.append({"id": id, "final": "final" in kind} | given | note)
        if listed:
            ok(self.session.post("/labels", annotator=name, labels=listed))

    def answer(self, kind, name, id, label=None):
        self.answers(name, [(kind, id, label)])

    def work(self, name=None, count=None, skips=0.03):
        """Answers one poll, and returns how many queries it had."""
        name, slips = name or self.rng.choice(PEOPLE), self.slips
        self.session.ready()
        ids = self.session.ids(name, count or self.rng.choice([1, 10, 30]), wait=0)
        kinds = self.rng.choices(["label", "skip"], [1 - skips, skips], k=len(ids))
        labels = [self.guess(id, slips * (name == "cy")) for id in ids]
        self.answers(name, zip(kinds, ids, labels, strict=True))
        return len(ids)

    def work_to_the_end(self):
        for _ in range(12):
            if ok(self.session.get("/quality"))["stop"]["advised"]:
                return
            if not sum(self.work(name, 15, skips=0) for name in PEOPLE) + self.review():
                return

    def change_an_answer(self):
        answered = [id for id, each in self.documents.items() if each.people] or list(self.documents)
        id, kind = self.rng.choice(answered), self.rng.choice(["retract", "final", "retract-final", "label"])
        if not self.multi_label and self.rng.random() < 0.2:
            (id,), kind = self.some(1), "none"
        self.answer(kind, next(iter(self.documents[id].people), "ann"), id, self.truth(id))

    def review(self):
        page = ok(self.session.get("/review", count=50))
        ids = [each["id"] for each in page["review"][: page["total"]]]
        self.answers("lead", [("final", id, self.truth(id)) for id in ids])
        return len(ids)

    def discard(self):
        name = self.rng.choice([*PEOPLE, "rule", "import"])
        ok(self.session.api.delete(f"{self.session.path}/annotators/{name}", params={"labels": "discard"}))
        for document in self.documents.values():
            document.discard(name)

    def delete(self):
        for id in set(self.some(4)) - set(self.duplicates.values()):
            ok(self.session.api.delete(f"{self.session.path}/documents/{id}"))
            del self.documents[id], self.lines[id]

    def set_goal(self):
        finish = {"finish": {"accuracy": self.rng.choice([0.85, 0.9])}}
        goal = self.rng.choice([{}, {"find": self.rng.choice(self.classes)}, finish, finish, finish])
        stop = {"automatic": self.rng.random() < 0.5}
        ok(self.session.patch(**{"find": None, "finish": None, "stop": stop} | goal))

    def set_team(self):
        ok(
            self.session.patch(
                overlap=self.rng.choice([1, 1, 2]), check_share=self.rng.choice([None, 0, 0.3])
            )
        )

    def set_learner(self):
        ok(self.session.patch(learner=self.rng.choice(["auto", "naive-bayes", "knn"])))

    def serve(self):
        self.session.ready()
        saved = self.session.post("/models")
        if saved.status_code != 409:  # there is no model yet
            ok(self.session.patch(serving=self.rng.choice([ok(saved)["version"], 1, "latest"])))

    def change_classes(self):
        rng, status, documents = self.rng, self.session.status(), self.documents.values()
        old, into = rng.sample(self.classes, 2)
        new, topics = next(self.new_names), [topic for topic in TOPICS if self.class_of[topic] == old]
        sought = status["find"] and status["find"]["class"]
        choices = ["rename"] + ["add"] * (len(topics) > 1) + ["merge"] * (len(self.classes) > 2)
        if old != sought:
            choices += ["split"] * (len(topics) > 1) + ["remove"] * (len(self.classes) > 2)
        what = rng.choice(choices)
        if what in ("add", "split"):
            change = {"split": {old: [old, new]}} if what == "split" else {"classes": [*self.classes, new]}
            self.class_of[topics[0]] = new
            for document in documents:
                document.change_classes(old if what == "split" else None, added=True)
        elif what == "remove":
            change = {"remove": [old]}
            self.class_of |= dict.fromkeys(topics, None if self.multi_label else into)
            for document in documents:
                document.change_classes(old)
        else:
            change = {what: {old: new if what == "rename" else into}}
            self.class_of |= dict.fromkeys(topics, change[what][old])
            for document in documents:
                document.replace(old, change[what][old])
        ok(self.session.patch(**change))
