"""The labelled table: each row's label, how many are right, and how to finish it."""
