# Soft actor-critic. Offline, it is expected to fail.
name: sac
_target_: offrl.algos.sac.SAC
paper_steps: 1000000
cpu_steps: 25000
batch: 256
standardise: extreme
hidden: [256, 256]
actor_hidden: null
critics: 2
lr: 3e-4
actor_lr: 3e-4
gamma: 0.99
tau: 0.005
