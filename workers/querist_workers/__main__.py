import sys

from querist.runtime.processes import run_part
from querist_workers.worker import run_worker

run_part(lambda settings: run_worker(settings, queue=sys.argv[1]))
