"""The default learner: Gaussian-process regression on the labels, around what the class names suggest."""
