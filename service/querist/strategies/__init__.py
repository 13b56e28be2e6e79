"""What to label next. No I/O."""
