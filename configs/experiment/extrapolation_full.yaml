# BCQ's four batches on Hopper at the published sizes. The offline learners use a GPU.
defaults: [extrapolation, _self_]
name: extrapolation_full
agent: {hidden: [400, 300], tau: 0.005}
learners: [{name: ddpg}, {name: bc}, {name: bcq}]
steps: 1000000
demonstrations: 100000
points: 50
seeds: 5
episodes: 10
