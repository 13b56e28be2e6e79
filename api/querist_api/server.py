"""One API process."""

import gc
import sys
from threading import Thread
from types import FrameType

import uvicorn

from querist.runtime.settings import Settings
from querist.store.watchdog import Watchdog
from querist_api.app import create_app
from querist_api.services import Services

DRAIN_SECONDS = 8


def run_api(settings: Settings) -> None:
    services = Services.connect(settings)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            services.draining = True  # long polls answer with what there is
            super().handle_exit(sig, frame)

    config = uvicorn.Config(
        create_app(services),
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    Thread(target=Watchdog(settings.redis(), settings.redis_dir).run, name="watchdog", daemon=True).start()
    sys.setswitchinterval(0.001)  # polls must not wait 5 ms at a time for the thread that reads an upload
    gc.freeze()
    Server(config).run()
