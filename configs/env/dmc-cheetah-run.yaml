# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-cheetah-run
gym_id: dm_control/cheetah-run-v0
level: replay
