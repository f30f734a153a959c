"""The action rules that learners hand over. Importing this package registers their kinds."""

from offrl.policies import continuous, discrete, recurrent, uniform

__all__ = ["continuous", "discrete", "recurrent", "uniform"]
