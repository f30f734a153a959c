# Per-decision importance sampling. Discrete actions.
defaults: [wis, _self_]
name: pdis
form: per_decision
normalise: false
