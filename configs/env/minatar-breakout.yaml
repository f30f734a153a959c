# MinAtar, with the logs of a DQN that learns it here.
defaults: [gym, _self_]
name: minatar-breakout
gym_id: MinAtar/Breakout-v1
level: replay
train_steps: 100000
