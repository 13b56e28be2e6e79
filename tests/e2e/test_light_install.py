"""Both distributions, installed into clean environments: the full one serves, and the light one calls it."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from browser import as_csv
from deployment import Redis
from harness import KEY, Service, corpus, environment

ROOT = Path(__file__).parents[2]
MB = 10**6


class Environment:
    """A virtual environment without even pip."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "bin" / "python"
        venv.create(folder, symlinks=True)

    def install(self, what):
        """Returns the bytes of its files afterwards, the compiled ones included."""
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        subprocess.run([*pip, "install", "--quiet", what], cwd=ROOT, check=True)
        return sum(path.lstat().st_size for path in self.folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def full_service(tmp_path_factory):
    full = Environment(tmp_path_factory.mktemp("full"))
    full.install(".")
    with (
        Redis(tmp_path_factory.mktemp("redis")) as redis,
        Service(tmp_path_factory.mktemp("data"), python=full.python, redis_url=redis.url) as service,
    ):
        yield service


def test_the_light_install_calls_the_service_and_with_its_extra_runs_the_model(full_service, tmp_path):
    lite, env = Environment(tmp_path / "lite"), environment(url=full_service.url, api_key=KEY)

    def run(program, *arguments, fails=False):
        command = [lite.folder / "bin" / program, *arguments]
        ended = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert bool(ended.returncode) == fails, ended.stderr
        assert program == "python" or "Traceback" not in ended.stderr
        return ended.stderr if fails else ended.stdout

    assert lite.install("./deploy/lite") < 40 * MB
    (tmp_path / "topics.csv").write_text(as_csv(corpus(60), "id", "text", "label"))
    (tmp_path / "new.csv").write_text("text\ngarlic soup recipe\n")
    assert "version" in run("querist", "--version")
    run("querist", "create", "topics", "topics.csv")
    run("python", "-c", "import querist; querist.Client().session('topics').wait_until_ready()")
    for command in (["list"], ["status", "topics"], ["quality", "topics"], ["models", "save", "topics"]):
        run("querist", *command)
    run("querist", "predict", "topics", "--file", "new.csv", "-o", "labelled.csv")
    assert "food" in (tmp_path / "labelled.csv").read_text()
    run("querist", "export", "topics", "-o", "table.parquet")
    run("querist", "models", "download", "topics", "1", "-o", "model.safetensors")
    (served,) = json.loads(run("querist", "predict", "topics", "garlic soup", "--model", "1", "--json"))

    load = "import json, pickle, querist; model = querist.load_model('model.safetensors')"
    assert "pip install './deploy/lite[model]'" in run("python", "-c", load, fails=True)
    assert "pip install pyarrow" in run("querist", "import", "topics", "table.parquet", fails=True)
    to_excel = "predict", "topics", "--file", "new.csv", "-o", "labelled.xlsx"
    assert "pip install xlsxwriter" in run("querist", *to_excel, fails=True)

    assert lite.install("./deploy/lite[model]") < 400 * MB
    predict = "print(json.dumps(pickle.loads(pickle.dumps(model)).predict(['garlic soup'])))"
    (loaded,) = json.loads(run("python", "-c", f"{load}; {predict}"))
    assert loaded["probabilities"] == pytest.approx(served["probabilities"], abs=1e-4)
    for command in (["serve"], ["api"], ["worker"], ["simulate", "topics.csv", "--out", "report"]):
        assert "`pip install .`" in run("querist", *command, fails=True)
