# Baseline: independent policies, UCB, with estimates.
defaults: [aops, _self_]
name: ind_ucb_ope
model: independent
