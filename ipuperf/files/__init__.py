"""Text and matrix files into raw entries."""
