# Weighted doubly robust. Discrete actions.
defaults: [dr, _self_]
name: wdr
normalise: true
