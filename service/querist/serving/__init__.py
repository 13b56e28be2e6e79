"""Starting the parts of the service, and keeping them running."""
