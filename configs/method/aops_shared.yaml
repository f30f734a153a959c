# A-ops with one noise variance for returns and estimates, as in its released code.
defaults: [aops, _self_]
name: aops_shared
shared_noise: true
