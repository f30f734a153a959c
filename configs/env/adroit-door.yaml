# Human demonstrations for the Adroit hand, from Minari.
defaults: [minari, _self_]
name: adroit-door
id: D4RL/door/human-v2
