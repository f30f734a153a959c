# Importance sampling with capped weights. Discrete actions.
defaults: [wis, _self_]
name: clipped_is
normalise: false
clip: 100
