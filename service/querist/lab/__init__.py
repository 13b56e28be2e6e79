"""Simulation, statistics and reports."""
