"""Times the real service over HTTP, beside its peers in-process. Prints the tables of docs/performance.md.

usage: python benchmarks/speed.py DATA [STEP ...] [--keep DIR] [--texts sentences]
Needs the `dev` and `peers` dependency groups, and an otherwise idle machine.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the peers get one thread, as each worker does
os.environ.setdefault("OMP_NUM_THREADS", "1")
sys.path.append(str(Path(__file__).parents[1] / "tests"))

from harness import Service
from timing import crowd, stalls, survey, targets
from timing.rig import Rig

STEPS = {
    "start": targets.start,
    "encoding": targets.encoding,
    "upload": targets.upload,
    "turns": targets.turns,
    "calls": targets.calls,
    "cold": targets.cold,
    "memory": targets.memory,
    "variants": targets.variants,
    "needles": targets.needles,
    "busy": targets.busy,
    "crowd": crowd.crowd,
    "stalls": stalls.stalls,
    "interfaces": survey.interfaces,
    "strategies": survey.strategies,
    "million": targets.million,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "data", type=Path, help="folder with raw/imdb_100k.jsonl.gz and tasks/banking77.jsonl.gz"
    )
    parser.add_argument("steps", nargs="*", help=f"default: all of {', '.join(STEPS)}")
    parser.add_argument("--keep", type=Path, help="a data folder that outlives the run, with its embeddings")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--texts", choices=["reviews", "sentences"], default="reviews", help="what pools are made of"
    )
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Service(arguments.keep or Path(scratch, "data"), workers=arguments.workers) as service,
    ):
        rig = Rig(service, arguments.data, Path(scratch), arguments.texts)
        for step in arguments.steps or STEPS:
            STEPS[step](rig)


if __name__ == "__main__":
    main()
