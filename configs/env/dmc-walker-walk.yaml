# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-walker-walk
gym_id: dm_control/walker-walk-v0
level: replay
