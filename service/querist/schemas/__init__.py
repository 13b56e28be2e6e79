"""Requests and replies, shared by the API and the client."""
