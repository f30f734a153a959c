# Logs made here on any Gymnasium task, by random actions or by an agent trained online.
name: gym
_target_: offrl.pipeline.sources.Gym
gym_id: null
horizon: null       # the step limit; by default the task's own
level: random       # replay: all that the agent did while learning; trained: the agent afterwards
agent: sac          # or ddpg; discrete tasks use double DQN
train_steps: 30000
noise: 0.1          # Gaussian, in half-ranges of the action; if discrete, the chance of a random action
transitions: 100000
seed: 0
