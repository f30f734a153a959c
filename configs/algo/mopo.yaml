# SAC on rollouts in an ensemble of models, penalised by their uncertainty.
name: mopo
_target_: offrl.algos.mopo.MOPO
size: auto
paper_steps: 1000000
cpu_steps: 20000
batch: 256
standardise: extreme
hidden: {published: [256, 256], small: [64, 64]}
actor_hidden: null
critics: 2
lr: {published: 3e-4, small: 1e-3}
actor_lr: {published: 3e-4, small: 1e-3}
gamma: 0.99
tau: {published: 0.005, small: 0.02}
horizon: 5
penalty: 1.0
rollouts: {published: 50000, small: 2000}
epoch: {published: 1000, small: 250}
kept_epochs: 5
real_share: 0.05
model:
  members: 7
  hidden: {published: [200, 200, 200, 200], small: [64, 64, 64]}
  batch: {published: 256, small: 128}
  lr: {published: 1e-3, small: 3e-3}
  steps: {published: 1000000, small: 4000}
  patience: 6
  episodes: null  # each model sees only this many, for logs whose dynamics differ between episodes
  standardise: all
  seed: 0         # every seed of the policy shares these models
