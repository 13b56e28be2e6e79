"""Links to annotation tools."""
