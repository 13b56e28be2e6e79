"""Serving a model through the commands, and so through the client."""

import csv
import json
from datetime import datetime

from click.testing import CliRunner

from harness import corpus
from querist import Client, load_model
from querist.cli import main


def test_a_version_is_saved_served_compared_and_deleted(service, new_session, tmp_path):
    session = new_session(corpus(120))
    session.answer(1, 60)

    def querist(*words, code=0):
        environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        arguments = [str(word).replace("@", session.id) for word in words]
        result = CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in words else result.output

    assert "version 1, from 60 labels. It is served" in querist(
        "models", "save", "@", "--name", "v", "--serve"
    )
    with Client(service.url, service.key) as client:
        assert client.session(session.id).save_model(before=datetime.now()).labels == 60
    assert [each["served"] for each in querist("models", "list", "@", "--json")] == [True, False]
    assert "served" in querist("models", "list", "@").splitlines()[1]
    assert "0.0% of 120 documents" in querist("models", "compare", "@", 1)
    querist("models", "download", "@", 1, "-o", tmp_path / "model")
    texts = [corpus(1, seed=5)[0]["text"], "violin sonata"]
    served = querist("predict", "@", *texts, "--precision", 0.8, "--json")
    assert [(each["model"], each["novel"], each["accepted"]) for each in served] == [
        (1, False, True),
        (1, True, False),
    ]
    assert [each["novel"] for each in load_model(tmp_path / "model").predict(texts)] == [False, True]

    (tmp_path / "in.csv").write_text("\n".join(["text", *texts]))
    querist("predict", "@", "--file", tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--precision", 0.8)
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row["querist_label"] for row in rows] == [served[0]["label"], ""]
    assert "Added 1 document" in querist("predict", "@", "--file", tmp_path / "in.csv", "--keep")
    assert "No drift" in querist("drift", "@")

    querist("models", "delete", "@", 1, code=5)
    assert "the newest model" in querist("models", "serve", "@", "latest")
    querist("models", "delete", "@", 1)
    querist("predict", "@", "a", "--model", 1, code=4)
    querist("predict", "@", "a", "--model", "newest", code=2)
