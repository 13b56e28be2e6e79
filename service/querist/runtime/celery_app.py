"""Celery's configuration, for the workers that run tasks and the API that waits for their results."""

from typing import Any

from querist.errors import QueristError
from querist.store.connection import celery_settings


class NotWarm(QueristError):
    """A task reached a worker that does not have its session in memory, as it now stands."""


def celery_config(redis_url: str) -> dict[str, Any]:
    config = celery_settings(redis_url)
    # The sweeper sends lost tasks again, so Celery need not write each message down twice more to do that.
    config["broker_transport_options"] |= {"ack_emulation": False}
    return config | {
        "accept_content": ["json"],
        "task_publish_retry": False,
        "task_create_missing_queues": True,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "result_expires": 30,
        "result_backend_transport_options": {
            "global_keyprefix": "querist:",
            "retry_policy": {"max_retries": 0},
        },
        "worker_cancel_long_running_tasks_on_connection_loss": False,
        "worker_hijack_root_logger": False,
    }
