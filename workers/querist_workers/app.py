"""The Celery app. A message is only a wake-up call: the truth is in Redis, and sweepers find lost ones."""

import logging
import ssl

from celery import Celery
from kombu.exceptions import OperationalError

from querist.store.connection import RedisError
from querist.store.layout import QUEUES

log = logging.getLogger(__name__)


def make_app(redis_url: str) -> Celery:
    app = Celery("querist", broker=redis_url.replace("unix://", "redis+socket://", 1), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"max_retries": 0, "socket_connect_timeout": 1},
        worker_cancel_long_running_tasks_on_connection_loss=True,  # none is acknowledged late
        # No limit: a message whose acknowledgement Redis missed would count against one for ever.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
    )
    if redis_url.startswith("rediss://") and "ssl_cert_reqs" not in redis_url:
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


def dispatch(app: Celery, queue: str, session: str) -> None:
    try:
        app.send_task(f"querist.{queue}", (session,), queue=QUEUES[queue])
    except (OperationalError, RedisError) as error:
        log.warning("A wake-up call for %s was not sent (%s).", session, type(error).__name__)
