"""Keeps a short queue of queries in a Label Studio project, and brings the answers back."""
