"""The timing harness."""
