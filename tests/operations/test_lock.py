"""The image installs from the lock file alone."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


def test_the_lock_file_meets_every_dependency():
    locked = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "deploy" / "requirements.lock").read_text(), re.M))
    for each in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        needed = Requirement(each)
        assert locked[needed.name] in needed.specifier
