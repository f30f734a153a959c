"""Pools on disk: immutable records, published atomically."""
