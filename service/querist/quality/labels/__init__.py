"""How good the labels are: agreement, the sources' accuracy, and the labels to review."""
