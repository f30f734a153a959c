# Baseline: the GP, UCB, no estimates.
defaults: [aops, _self_]
name: gp_ucb
use_ope: false
