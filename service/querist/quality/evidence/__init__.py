"""What the figures rest on: audits, samples of the pool, held-out predictions and intervals."""
