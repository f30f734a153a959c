# Baseline: the GP, uniform episodes, with estimates.
defaults: [aops, _self_]
name: gp_uniform_ope
rule: uniform
