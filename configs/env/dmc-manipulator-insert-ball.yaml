# DM Control, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: dmc-manipulator-insert-ball
gym_id: dm_control/manipulator-insert_ball-v0
level: replay
