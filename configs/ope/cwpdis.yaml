# Consistent weighted per-decision importance sampling. Discrete actions.
defaults: [wis, _self_]
name: cwpdis
form: per_decision
