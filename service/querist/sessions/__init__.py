"""What a session is: its settings, classes, documents, label log and History."""
