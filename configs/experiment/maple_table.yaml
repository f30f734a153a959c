# MAPLE's table, cut down to two collected tasks for a CPU.
defaults: [scores_hopper, _self_]
name: maple_table
tasks:
  - {name: hopper-medium, source: collected, transitions: 100000}
  - {name: hopper-medium-replay, source: collected, transitions: 100000}
learners: [maple, {name: maple_200, steps: 2500}, mopo, mopo_loose, sac, bear, bc, brac_v, cql]
seeds: 1
