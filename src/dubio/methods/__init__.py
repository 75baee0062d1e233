"""Ways to train, by name."""
