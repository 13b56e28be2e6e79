"""The Celery app. Celery's own tools take it as `celery -A querist_workers.app`."""

from celery import Celery

from querist.runtime.celery_app import celery_config
from querist.runtime.settings import load_settings

app = Celery("querist", include=["querist_workers.tasks"])
app.add_defaults(lambda: celery_config(load_settings().redis()))
