# Pendulum logs: two thirds random, one third a noisy controller.
name: pendulum
_target_: offrl.pipeline.sources.Pendulum
episodes: 300
seed: 0
