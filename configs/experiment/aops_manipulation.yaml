# A-ops' comparison on manipulation, with the Adroit door standing in for the paper's private tasks.
defaults: [aops_control, _self_]
name: aops_manipulation
tasks: [adroit-door]
candidates:
  families:
    bc:
      set: {hidden: [128, 128]}
      vary: {lr: [3e-4, 1e-3, 3e-3, 1e-2]}
    td3_bc:
      vary: {alpha: [0.01, 0.1, 2.5], gamma: [0.99]}
    iql:
      vary: {expectile: [0.7, 0.9], beta: [0.5, 3]}
returns: 48
