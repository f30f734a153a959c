"""Readers of logged episodes, their checks, and splits."""
