# Small learners for continuous actions, from cloning to bold.
name: continuous
families:
  bc:
    set: {steps: 3000, hidden: [64, 64], lr: 1e-3}
  td3_bc:
    set: {steps: 6000, hidden: [64, 64], batch: 128, lr: 1e-3, tau: 0.02}
    vary: {alpha: [0.5, 2.5, 10, 40]}
