# Baseline: independent policies, uniform episodes, no estimates.
defaults: [aops, _self_]
name: online
model: independent
rule: uniform
use_ope: false
