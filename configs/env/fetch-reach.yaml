# The Fetch arm, with the logs of an agent that learns it here.
defaults: [gym, _self_]
name: fetch-reach
gym_id: FetchReachDense-v4
level: replay
