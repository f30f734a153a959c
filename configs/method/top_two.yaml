# Top-two Thompson sampling on the GP of A-ops.
defaults: [aops, _self_]
name: top_two
_target_: offrl.select.rivals.TopTwo
leader_share: 0.5
