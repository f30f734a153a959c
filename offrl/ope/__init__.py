"""Off-policy estimators and their intervals."""
