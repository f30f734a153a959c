# The best lower BCa bound on one random halving.
defaults: [ssr, _self_]
name: bca
repeats: 1
rank_by: low
