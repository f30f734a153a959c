# Human demonstrations for the Adroit hand, from Minari.
defaults: [minari, _self_]
name: adroit-hammer
id: D4RL/hammer/human-v2
