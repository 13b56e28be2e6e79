import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_label_is_lost_or_doubled_whichever_process_dies():
    options = "--kills 6 --pauses 1 --documents 2000 --features terms --seed 1"
    run = subprocess.run(
        [sys.executable, ROOT / "benchmarks" / "chaos.py", *options.split()],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests")},
        stdout=subprocess.PIPE,
    )
    assert not run.returncode, run.stdout
    result = json.loads(run.stdout)
    assert (result["lost"], result["extra"]) == (0, 0) and result["acknowledged"] > 20
    assert len(result["seconds_to_fresh"]) == 6  # kinds of fault
