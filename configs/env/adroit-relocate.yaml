# Human demonstrations for the Adroit hand, from Minari.
defaults: [minari, _self_]
name: adroit-relocate
id: D4RL/relocate/human-v2
