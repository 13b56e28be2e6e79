"""What is said of one prediction: whether it is accepted, whether its text is novel, and why."""
