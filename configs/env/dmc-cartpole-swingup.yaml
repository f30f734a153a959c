# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-cartpole-swingup
gym_id: dm_control/cartpole-swingup-v0
level: replay
