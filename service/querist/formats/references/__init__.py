"""Exports of reference managers and literature databases: a record for each reference."""
