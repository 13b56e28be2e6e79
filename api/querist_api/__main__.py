from querist.runtime.processes import run_part
from querist_api.server import run_api

run_part(run_api)
