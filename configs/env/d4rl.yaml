# D4RL's robots by name: env=hopper-medium, walker2d-medium-replay, halfcheetah-random-v0, ...
name: hopper-medium
_target_: offrl.pipeline.sources.D4RL
source: d4rl       # or collected: data made on this machine
url: http://rail.eecs.berkeley.edu/datasets/offline_rl
transitions: null  # to collect; by default the largest set already collected, or else 1,000,000
seed: 0            # of collected data
