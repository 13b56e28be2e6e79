import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_write_is_lost_or_doubled_whichever_process_dies():
    options = "--kills 20 --timed 1 --documents 2000 --seed 1"
    run = subprocess.run(
        [sys.executable, ROOT / "benchmarks" / "chaos.py", *options.split()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), *sys.path])},
        stdout=subprocess.PIPE,
    )
    assert not run.returncode, run.stdout
    result = json.loads(run.stdout)
    assert not any(result["damage"].values()) and result["acknowledged"]["labels"] > 20
    assert sum(result["kills"].values()) == 20
    assert len(result["kills"]) == len(result["seconds_to_fresh"]) == 6  # kinds of fault
