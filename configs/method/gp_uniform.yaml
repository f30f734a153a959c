# Baseline: the GP, uniform episodes, no estimates.
defaults: [aops, _self_]
name: gp_uniform
rule: uniform
use_ope: false
