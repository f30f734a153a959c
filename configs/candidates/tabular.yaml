# Planners and a few small networks, for discrete actions and observations that recur.
name: tabular
families:
  planner:
    vary: {min_count: [1, 5, 30], min_share: [0, 0.1], pessimism: [0, 0.25], gamma: [0.9, 0.99]}
  bc:
    set: {steps: 400, hidden: [32, 32], lr: 3e-3}
  bcq:
    set: {steps: 800, hidden: [32, 32], batch: 128, lr: 3e-3, tau: 0.05, gamma: 0.9, standardise: all}
    vary: {threshold: [0.1, 0.3]}
