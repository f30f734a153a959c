# Human demonstrations for the Adroit hand, from Minari.
defaults: [minari, _self_]
name: adroit-pen
id: D4RL/pen/human-v2
