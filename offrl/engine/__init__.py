"""The population trainer."""
