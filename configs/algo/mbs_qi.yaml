# Discrete BCQ that also avoids state-action pairs seen under min_count times.
name: mbs_qi
_target_: offrl.algos.discrete_q.MBS
paper_steps: 5000
cpu_steps: 5000
batch: 256
standardise: all
hidden: [64, 64]
lr: 1e-3
gamma: 0.99
tau: 0.02
threshold: 0.1
min_count: 4
