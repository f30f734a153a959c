# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-fish-swim
gym_id: dm_control/fish-swim-v0
level: replay
