"""What every compiled loop shares: the decorator, atomics and the team of threads."""
