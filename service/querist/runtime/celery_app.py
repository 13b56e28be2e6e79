"""Celery's configuration, for the workers and for Celery's own tools."""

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
        "broker_channel_error_retry": True,  # a demoted primary answers waiting workers with an error
        "worker_cancel_long_running_tasks_on_connection_loss": False,
        "worker_hijack_root_logger": False,
    }
