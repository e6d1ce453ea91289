"""Cost models: a workload and a device in, an Estimate out."""
