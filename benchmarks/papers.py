"""Runs the experiments of Davy's thesis and Sasaki's paper. Prints their tables and saves their plots.

python benchmarks/papers.py DATA [--only 7] [--pools 10] [--out FOLDER] [--jobs N]
"""

import argparse
from pathlib import Path
from time import perf_counter

from replication import baseline, error_reduction, evidence, history, preprocessing, reduction, unit_length
from replication.bench import Bench

EXPERIMENTS = {
    "preprocessing": preprocessing,
    "4": baseline,
    "5": history,
    "6": reduction,
    "7": error_reduction,
    "7-unit": unit_length,
    "sasaki": evidence,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds 20ng, reuters, spambase and internet_ads")
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="may be repeated")
    parser.add_argument("--out", type=Path, default=Path("docs/img"), help="for the plots")
    parser.add_argument("--jobs", type=int, help="processes; by default one a core")
    parser.add_argument("--pools", type=int, default=Bench.pools, help="trials on R10; the thesis has 10")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.only or EXPERIMENTS:
        print(f"\n## {EXPERIMENTS[name].__doc__}")
        started = perf_counter()
        EXPERIMENTS[name].run(Bench(arguments.data, arguments.out, arguments.jobs, arguments.pools))
        print(f"\nThis took {(perf_counter() - started) / 60:.1f} minutes.")
