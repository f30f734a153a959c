"""The stages, and the Python API."""
