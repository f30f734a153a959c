# Actor-critic with the divergence from a clone as a cost.
name: brac_v
_target_: offrl.algos.brac.BRAC
size: auto
paper_steps: 500000
cpu_steps: 40000
batch: 256
standardise: extreme
hidden: {published: [300, 300], small: [64, 64]}
actor_hidden: {published: [200, 200], small: [64, 64]}
lr: 1e-3
actor_lr: {published: 3e-5, small: 1e-3}
clone_lr: {published: 5e-4, small: 2e-3}
clone_steps: {published: 30000, small: 2000}
gamma: 0.99
tau: {published: 0.005, small: 0.02}
alpha: 1.0
warm_up: 0.04
