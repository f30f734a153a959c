# Importance sampling. Discrete actions.
defaults: [wis, _self_]
name: is
normalise: false
