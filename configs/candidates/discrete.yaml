# Small neural learners, for discrete actions with any observations.
name: discrete
families:
  bc:
    set: {steps: 2000}
    vary: {greedy: [true, false]}
  bcq:
    set: &q {steps: 4000, hidden: [64, 64], batch: 128, lr: 1e-3, tau: 0.02, standardise: all}
    vary: {threshold: [0.1, 0.3, 0.6]}
  cql:
    set: *q
    vary: {alpha: [0.03, 0.3, 3]}
