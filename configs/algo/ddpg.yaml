# DDPG as BCQ's authors released it. Offline, it is expected to fail.
name: ddpg
_target_: offrl.algos.ddpg.DDPG
paper_steps: 1000000
cpu_steps: 50000
batch: 100
standardise: extreme
hidden: [400, 300]
lr: 1e-3
gamma: 0.99
tau: 0.005
