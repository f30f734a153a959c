# Active offline policy selection as published: a GP over policies, estimates, and UCB.
name: aops
_target_: offrl.select.aops.Active
model: gp
rule: ucb
use_ope: true
exploration: 5.0
shared_noise: false
