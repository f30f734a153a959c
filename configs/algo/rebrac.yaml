# TD3+BC with normalised critics and a cloning penalty in the target. The penalties are those of hopper-medium.
name: rebrac
_target_: offrl.algos.rebrac.ReBRAC
size: auto
paper_steps: 1000000
cpu_steps: 40000
batch: {published: 1024, small: 256}
standardise: extreme
hidden: {published: [256, 256, 256], small: [128, 128]}
lr: 1e-3
gamma: 0.99
tau: {published: 0.005, small: 0.02}
actor_every: 2
noise: 0.2
noise_clip: 0.5
actor_beta: 0.01
critic_beta: 0.01
