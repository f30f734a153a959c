# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-walker-stand
gym_id: dm_control/walker-stand-v0
level: replay
