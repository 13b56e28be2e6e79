"""Models fitted to labels. No I/O."""
