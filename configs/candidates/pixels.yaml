# Convolutional learners for discrete actions.
name: pixels
families:
  bc:
    set: &small {steps: 3000, hidden: [128], batch: 32, lr: 1e-3}
  bcq:
    set: *small
    vary: {threshold: [0.1, 0.5]}
  cql:
    set: *small
    vary: {alpha: [0.1, 1]}
