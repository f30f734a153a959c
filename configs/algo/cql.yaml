# Conservative Q-learning for discrete actions.
name: cql
_target_: offrl.algos.discrete_q.DiscreteCQL
paper_steps: 1000000
cpu_steps: 20000
batch: 64
standardise: all
hidden: [256, 256]
lr: 3e-4
gamma: 0.99
tau: 0.005
alpha: 1.0
