# 5 × 2 cross-validation: five halvings, each used both ways.
defaults: [ssr, _self_]
name: nested_cv
scheme: both_ways
