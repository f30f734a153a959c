"""Reproductions of published experiments, built from the stages."""

from offrl.experiments.base import run_experiment

__all__ = ["run_experiment"]
