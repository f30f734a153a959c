# Actor-critic within a maximum mean discrepancy of the logs.
name: bear
_target_: offrl.algos.bear.BEAR
size: auto
paper_steps: 500000
cpu_steps: 20000
batch: {published: 256, small: 128}
standardise: extreme
hidden: {published: [256, 256], small: [64, 64]}
vae_hidden: {published: [750, 750], small: [64, 64]}
lr: {published: 3e-4, small: 1e-3}
actor_lr: {published: 1e-4, small: 1e-3}
multiplier_lr: 1e-3
gamma: 0.99
tau: {published: 0.005, small: 0.02}
lmbda: 0.75
threshold: 0.05
kernel: laplacian
sigma: 20.0
mmd_samples: 4
target_samples: {published: 10, small: 4}
acting_samples: {published: 100, small: 20}
warm_up: 0.08
