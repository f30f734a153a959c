# Atari, with the logs of a DQN that learns it here.
defaults: [gym, _self_]
name: atari-seaquest
gym_id: ALE/Seaquest-v5
level: replay
train_steps: 100000
