# The estimators that `evaluate` has run on the pool, or else one that suits the data.
name: auto
