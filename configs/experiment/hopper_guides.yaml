# TD error and own Q as guides to a mixed-quality Hopper pool.
name: hopper_guides
_target_: offrl.experiments.guides.Guides
env: {name: hopper-medium-expert, source: collected, transitions: 50000}
snapshots: 3
estimators: [td_error, q_value, q_logged, fqe]
candidates:
  families:
    td3_bc:
      set: &small {steps: 6000, hidden: [64, 64], batch: 128, tau: 0.02}
      vary: {alpha: [0.3, 2.5, 10, 40], lr: [3e-4, 2e-3]}
    ddpg:
      set: *small
      vary: {lr: [3e-4, 1e-3]}
