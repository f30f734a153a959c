# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-finger-turn-hard
gym_id: dm_control/finger-turn_hard-v0
level: replay
