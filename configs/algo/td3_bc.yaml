# TD3 with a cloning term.
name: td3_bc
_target_: offrl.algos.td3_bc.TD3BC
paper_steps: 1000000
cpu_steps: 50000
batch: 256
standardise: all
hidden: [256, 256]
lr: 3e-4
gamma: 0.99
tau: 0.005
actor_every: 2
noise: 0.2
noise_clip: 0.5
alpha: 2.5
