# A-ops' comparison on the four Adroit tasks, with 200 policies each, for a GPU.
defaults: [aops_control_full, _self_]
name: aops_manipulation_full
tasks: [adroit-door, adroit-hammer, adroit-pen, adroit-relocate]
snapshots: 17
subset: 200
