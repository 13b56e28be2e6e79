"""The Celery workers. `tasks.py` lists everything that they do."""
