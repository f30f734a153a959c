# Every continuous learner on collected Hopper logs, briefly.
defaults: [scores_pendulum, _self_]
name: scores_hopper
tasks: [{name: hopper-medium, source: collected, transitions: 100000}]
learners: [bc, td3_bc, rebrac, iql, awac, cql, edac, {name: bcq, steps: 2500}, bear, brac_v, mopo, mopo_loose, maple,
           {name: maple_200, steps: 2500}, sac, ddpg]
steps: 5000
episodes: 10
