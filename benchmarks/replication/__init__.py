"""The experiments of Davy's thesis and Sasaki's paper; run them with benchmarks/papers.py."""
