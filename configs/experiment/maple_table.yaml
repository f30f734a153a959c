# MAPLE's table, cut down to one collected task for a CPU.
defaults: [scores_hopper, _self_]
name: maple_table
learners: [maple, {name: maple_200, steps: 2500}, mopo, mopo_loose, sac, bear, bc, brac_v, cql]
