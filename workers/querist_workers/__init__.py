"""Celery workers: rounds on one queue, bulk work on another."""
