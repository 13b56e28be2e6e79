"""One round (learn, record, rank), the methods that it may use, and the model file."""
