"""Groups of similar documents, from which a person can make classes."""
