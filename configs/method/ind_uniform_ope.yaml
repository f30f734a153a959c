# Baseline: independent policies, uniform episodes, with estimates.
defaults: [aops, _self_]
name: ind_uniform_ope
model: independent
rule: uniform
