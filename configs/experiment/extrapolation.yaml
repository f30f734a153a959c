# BCQ's four batches on Hopper, cut down for a CPU.
name: extrapolation
_target_: offrl.experiments.extrapolation.Extrapolation
gym_id: Hopper-v4
agent: {hidden: [64, 64], batch: 100, tau: 0.02}
learners:
  - {name: ddpg, hidden: [64, 64], tau: 0.02}
  - {name: bc, hidden: [64, 64], batch: 100, lr: 1e-3}
  - {name: bcq, hidden: [64, 64], vae_hidden: [64, 64], tau: 0.02, target_samples: 5}
steps: 10000
demonstrations: 5000
points: 5
seeds: 2
episodes: 5
