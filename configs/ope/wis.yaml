# Weighted importance sampling. Discrete actions.
name: wis
_target_: offrl.ope.importance.ImportanceSampling
form: trajectory
normalise: true
clip: null      # the largest cumulative weight
interval: safe  # or a plain bootstrap, percentile or bca, which under-covers at a small effective sample size
resamples: 400
level: 0.95
