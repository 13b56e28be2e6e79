"""Simulation, statistics and reports. Start at `querist.lab.simulation.simulate`."""
