# MAPLE's table of 12 D4RL tasks × 9 methods, for a GPU.
defaults: [maple_table, _self_]
name: maple_table_full
tasks: [walker2d-random-v0, walker2d-medium-v0, walker2d-medium-replay-v0, walker2d-medium-expert-v0,
        halfcheetah-random-v0, halfcheetah-medium-v0, halfcheetah-medium-replay-v0, halfcheetah-medium-expert-v0,
        hopper-random-v0, hopper-medium-v0, hopper-medium-replay-v0, hopper-medium-expert-v0]
learners: [maple, maple_200, mopo, mopo_loose, sac, bear, bc, brac_v, cql]
steps: null
seeds: 3
