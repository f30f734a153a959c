# Baseline: independent policies, UCB, no estimates.
defaults: [aops, _self_]
name: ind_ucb
model: independent
use_ope: false
