# MAPLE by ensemble size and rollout length, cut down for a CPU.
name: maple_ablation
_target_: offrl.experiments.scores.MapleAblation
task: {name: hopper-medium, source: collected, transitions: 100000}
models: [7, 20]
horizons: [2, 10]
steps: 2000
seeds: 1
episodes: 10
