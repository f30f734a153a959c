# MOPO with MAPLE's longer rollouts and weaker penalty.
defaults: [mopo, _self_]
name: mopo_loose
horizon: 10
penalty: 0.25
