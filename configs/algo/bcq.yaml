# Batch-constrained Q-learning, with its authors' settings. The form follows the data.
name: bcq
_target_: {continuous: offrl.algos.bcq.BCQ, discrete: offrl.algos.discrete_q.DiscreteBCQ}
paper_steps: 1000000
cpu_steps: {continuous: 12000, discrete: 20000}
batch: {continuous: 100, discrete: 64}
standardise: extreme  # as published, unless an observation's units are far from 1
hidden: {continuous: [400, 300], discrete: [256, 256]}
lr: {continuous: 1e-3, discrete: 3e-4}
gamma: 0.99
tau: 0.005
vae_hidden: {continuous: [750, 750]}
phi: {continuous: 0.05}
lmbda: {continuous: 0.75}
target_samples: {continuous: 10}
acting_samples: {continuous: 100}
threshold: {discrete: 0.3}
