# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-humanoid-run
gym_id: dm_control/humanoid-run-v0
level: replay
