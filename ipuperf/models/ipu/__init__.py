"""The IPU's model: partition, count, price."""
