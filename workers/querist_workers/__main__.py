import sys

from querist.runtime.processes import run_part
from querist_workers.worker import run_worker

run_part(lambda _: run_worker(sys.argv[1]))
