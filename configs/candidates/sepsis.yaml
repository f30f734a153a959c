# Every family of discrete learner, weak settings included. For any small discrete log.
name: sepsis
families:
  planner:
    vary: {min_count: [1, 5, 30], min_share: [0, 0.1], pessimism: [0, 0.25], gamma: [0.9, 0.99]}
  p_mdp:
    vary: {pessimism: [0, 0.1, 0.5], temperature: [0.01, 0.1]}
  bc:
    set: {steps: 400, hidden: [32, 32], lr: 3e-3}
    vary: {greedy: [true, false]}
  bcq:
    set: {steps: 800, hidden: [32, 32], batch: 128, lr: 3e-3, tau: 0.05, standardise: all}
    vary: {threshold: [0, 0.1, 0.3], gamma: [0.9, 0.99]}
  mbs_qi:
    set: {steps: 800, hidden: [32, 32], batch: 128, lr: 3e-3, tau: 0.05}
    vary: {min_count: [2, 10], gamma: [0.9, 0.99]}
  cql:
    set: {steps: 800, hidden: [32, 32], batch: 128, lr: 3e-3, tau: 0.05}
    vary: {alpha: [0, 0.01, 0.1, 1]}
  pois:
    set: {steps: 60, hidden: [32, 32], batch: 64, lr: 3e-3}
    vary: {safety: [0, 0.05]}
  bc_pg:
    set: {steps: 60, hidden: [32, 32], batch: 64, clone_steps: 300, clone_lr: 3e-3}
    vary: {ess_penalty: [0.1, 4]}
