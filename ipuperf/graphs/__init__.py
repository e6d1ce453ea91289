"""The immutable graph, its generators and its reader."""
