# MAPLE with 200 models and rollouts of 20 steps.
defaults: [maple, _self_]
name: maple_200
cpu_steps: 10000
horizon: 20
batch: {small: 20}
rollouts: {small: 500}
model:
  members: 200
  steps: {small: 1500}
