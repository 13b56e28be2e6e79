"""A language model as a source of weak labels: what it is asked, and about which rows."""
