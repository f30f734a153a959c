# The best score on one random halving, retrained on everything.
defaults: [ssr, _self_]
name: one_split
repeats: 1
