# MAPLE by ensemble size and rollout length, for a GPU.
defaults: [maple_ablation, _self_]
name: maple_ablation_full
task: walker2d-medium-replay-v0
models: [7, 20, 50, 100, 200]
horizons: [5, 10, 20, 40]
steps: null
seeds: 3
