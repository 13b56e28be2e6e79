"""Running the service: its settings, logs, metrics, processes and private Redis."""
