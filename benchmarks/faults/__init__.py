"""The load and the faults of chaos.py."""
