# Atari, with the logs of a DQN that learns it here.
defaults: [gym, _self_]
name: atari-breakout
gym_id: ALE/Breakout-v5
level: replay
train_steps: 100000
