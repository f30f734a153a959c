"""Selection strategies: arrays in, choices out."""
