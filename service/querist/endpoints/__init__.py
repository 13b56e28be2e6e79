"""Calls to other services: OpenAI-compatible servers, and the credentials that Querist keeps."""
