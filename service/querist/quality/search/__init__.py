"""The search for every document of one class: its recall, and when to stop."""
