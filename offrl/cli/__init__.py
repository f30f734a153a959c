"""The command line: Hydra composition and sweeps."""
