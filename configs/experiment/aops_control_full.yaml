# A-ops' comparison on its nine DM Control tasks, for a GPU.
defaults: [aops_control, _self_]
name: aops_control_full
tasks: [{name: dmc-cartpole-swingup, train_steps: 100000}, {name: dmc-cheetah-run, train_steps: 300000},
        {name: dmc-finger-turn-hard, train_steps: 500000}, {name: dmc-fish-swim, train_steps: 500000},
        {name: dmc-humanoid-run, train_steps: 3000000}, {name: dmc-manipulator-insert-ball, train_steps: 1500000},
        {name: dmc-manipulator-insert-peg, train_steps: 1500000}, {name: dmc-walker-stand, train_steps: 200000},
        {name: dmc-walker-walk, train_steps: 200000}]
candidates:
  families:
    bc: {set: &large {steps: 200000, hidden: [256, 256], batch: 256}}
    td3_bc: {set: *large}
    iql: {set: *large}
ope: fqe
returns: 100
