# Rollouts in an ensemble of learned models. Continuous actions.
name: model
_target_: offrl.ope.model.ModelRollouts
rollouts: 20  # in each elite
horizon: 200  # a longer task is cut here, and the estimate is then a proxy
model:        # as algo=mopo algo.size=small, whose stored models it shares
  members: 7
  hidden: [64, 64, 64]
  batch: 128
  lr: 3e-3
  steps: 4000
  patience: 6
  episodes: null
  standardise: all
  seed: 0
