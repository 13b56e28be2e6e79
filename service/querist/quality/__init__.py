"""Estimates, stopping advice and labels to review."""
