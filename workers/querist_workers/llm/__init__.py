"""The tasks that have a language model label documents."""
