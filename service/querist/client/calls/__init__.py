"""The methods of `Client` and `Session`, by topic."""
