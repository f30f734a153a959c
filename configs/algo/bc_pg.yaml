# POIS, started from a clone of the logs.
defaults: [pois, _self_]
name: bc_pg
clone_steps: 500
