# MinAtar, with the logs of a DQN that learns it here.
defaults: [gym, _self_]
name: minatar-space-invaders
gym_id: MinAtar/SpaceInvaders-v1
level: replay
train_steps: 100000
