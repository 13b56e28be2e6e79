import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from click.testing import CliRunner

from querist.cli import main
from synthetic import topic_documents

QUICK = ["--learner", "naive-bayes", "--budget", "15", "--jobs", "1"]


def write(path, documents):
    path.write_text("".join(each.model_dump_json(include={"text", "label"}) + "\n" for each in documents))
    return str(path)


def simulate(tmp_path, file, *options):
    result = CliRunner().invoke(main, ["simulate", file, "--out", str(tmp_path / "out"), *options])
    assert result.exit_code == 0, result.output
    return json.loads((tmp_path / "out/results.json").read_text()), (tmp_path / "out/report.html").read_text()


def test_it_writes_the_results_and_a_self_contained_report(tmp_path):
    file = write(tmp_path / "<b>.jsonl", topic_documents())
    strategies = ["--strategy", "uncertainty", "--strategy", '{"name": "husf", "depth": 3}']
    results, page = simulate(tmp_path, file, *strategies, "--folds", "3", *QUICK)
    assert list(results["strategies"]) == ["random", "uncertainty", "husf depth=3"]
    assert (results["trials"], results["strategies"]["random"]["deficiency"]) == (3, 1)
    for strategy in results["strategies"].values():
        assert strategy["labels"] == [5, 10, 15]
        assert len(strategy["accuracy"]) == len(strategy["p_values"]) == 3
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert "Friedman" in page
    assert "&lt;b&gt;.jsonl" in page and "<b>" not in page


def test_numeric_columns_one_trial_and_an_undefined_deficiency(tmp_path):
    file = tmp_path / "easy.csv"
    file.write_text("x,y,label\n" + "".join(f"{n % 2},{1 - n % 2},{n % 2}\n" for n in range(40)))
    results, page = simulate(
        tmp_path, str(file), "--features", "vectors", "--trials", "1", "--start", "1", *QUICK
    )
    assert results["strategies"]["auto"]["accuracy"][-1] == 1
    assert results["strategies"]["auto"]["deficiency"] is None
    assert "<td>undefined</td>" in page


def test_a_search_reports_the_documents_read_to_the_recall(tmp_path):
    file = write(tmp_path / "texts.jsonl", topic_documents(200, 10, signal=0.5))
    options = ["--find", "C3", "--features", "terms", "--start", "1", "--trials", "2", "--jobs", "1"]
    results, page = simulate(tmp_path, file, *options, "--strategy", "auto", "--strategy", "random")
    ranked, random = results["strategies"].values()
    assert ranked["relevant"] == [20, 20] and min(ranked["recall_at_stop"]) >= 0.95
    assert ranked["read_to_recall"] == [found[18] for found in ranked["found_at"]]
    assert max(ranked["read_to_recall"]) < 50 and max(ranked["stop_advised_at"]) < 190
    assert min(random["read_to_recall"]) > 120
    assert "Read to 95% recall" in page
    assert "over the budget in 2 of 2" in simulate(tmp_path, file, *options, "--budget", "10")[1]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--find", "c9"], "No document has the label 'c9'"),
        (["--find", '{"class": "c1", "recall": 95}'], "find.recall"),
        (["--find", "c1", "--folds", "3"], "--folds does not apply with --find"),
        (["--description", "text"], "--description does not apply without --find"),
    ],
)
def test_a_search_refuses_what_makes_no_sense(tmp_path, options, said):
    file = write(tmp_path / "texts.jsonl", topic_documents())
    result = CliRunner().invoke(main, ["simulate", file, "--out", str(tmp_path / "out"), *options])
    assert result.exit_code and said in result.output


def test_a_refusal_writes_nothing(tmp_path):
    file = write(tmp_path / "texts.jsonl", topic_documents())
    result = CliRunner().invoke(
        main, ["simulate", file, "--strategy", "best", "--out", str(tmp_path / "out")]
    )
    assert result.exit_code == 3
    assert "'best'" in result.output
    assert not (tmp_path / "out").exists()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_ctrl_c_ends_every_process_quietly(tmp_path):
    file = write(tmp_path / "texts.jsonl", topic_documents())
    options = [
        "--strategy",
        "ers",
        "--trials",
        "1000",
        "--batch",
        "1",
        "--jobs",
        "2",
        "--out",
        tmp_path / "out",
    ]
    # As in a terminal, also when the tests are a background job, which ignores Ctrl-C.
    program = "from signal import *; signal(SIGINT, default_int_handler); import querist.cli as c; c.main()"
    command = [sys.executable, "-c", program, "simulate", file, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            next(line for line in process.stderr if re.search(r"\| [1-9]\d*/", line))
            children = psutil.Process(process.pid).children(recursive=True)
            os.killpg(process.pid, signal.SIGINT)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 1
    assert "Aborted" in said and "Traceback" not in said
    assert len(children) >= 2
    deadline = time.monotonic() + 30
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
