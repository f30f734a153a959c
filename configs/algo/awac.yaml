# Advantage-weighted actor-critic.
name: awac
_target_: offrl.algos.awac.AWAC
size: auto
paper_steps: 1000000
cpu_steps: 40000
batch: 256
standardise: all
hidden: {published: [256, 256, 256], small: [128, 128]}
lr: {published: 3e-4, small: 1e-3}
gamma: 0.99
tau: {published: 0.005, small: 0.02}
beta: 3.0
