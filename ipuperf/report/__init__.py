"""One plot style, and export."""
