"""The light install's code needs only its own dependencies. tests/e2e installs it for real."""

import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
FULL, LITE = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    for folder in (ROOT, ROOT / "deploy/lite")
)
MODEL = LITE["dependencies"] + LITE["optional-dependencies"]["model"]
CLIENT = """
import importlib, pkgutil, querist.cli, querist.client, querist.formats
for package in (querist.cli, querist.client, querist.formats):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if module.name not in ("querist.cli.local_service", "querist.formats.archive"):  # the service's own
            importlib.import_module(module.name)
querist.Client("http://127.0.0.1:1", "key")
"""


def run_with_only(requirements, code):
    """Runs `code` in a Python that can import these distributions, those that they need, and no other."""
    allowed, waiting = {"querist"}, [Requirement(each) for each in requirements]
    while waiting:
        wanted = waiting.pop()
        if (name := canonicalize_name(wanted.name)) not in allowed and (
            not wanted.marker or wanted.marker.evaluate({"extra": ""})
        ):
            allowed.add(name)
            waiting += map(Requirement, metadata.requires(name) or ())
    hidden = [
        module
        for module, sources in metadata.packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, sources)) and module not in sys.stdlib_module_names
    ]
    program = f"import sys; sys.modules.update(dict.fromkeys({hidden}))\n{code}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_it_asks_for_the_same_versions_as_the_full_install():
    assert set(MODEL) <= set(FULL["dependencies"]) and LITE["scripts"] == FULL["scripts"]


def test_the_client_its_commands_and_the_file_readers_import_nothing_else():
    ended = run_with_only(LITE["dependencies"], f"{CLIENT}\nprint('imported')\nquerist.load_model")
    assert ended.stdout == "imported\n", ended.stderr
    assert "pip install './deploy/lite[model]'" in ended.stderr


def test_a_model_predicts_with_the_extra_alone():
    files = [
        str(ROOT / f"tests/fixtures/format-2/{name}.safetensors") for name in ("default", "terms", "svm")
    ]
    code = f"""
import querist
for file in {files}:
    print((model := querist.load_model(file)).predict(["garlic soup"], precision=0.9)[0]["label"])
model.as_sklearn()
"""
    ended = run_with_only(MODEL, code)
    assert ended.stdout.split() == ["food"] * 3, ended.stderr
    assert "pip install scikit-learn" in ended.stderr
