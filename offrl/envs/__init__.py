"""Simulators and batched rollouts."""
