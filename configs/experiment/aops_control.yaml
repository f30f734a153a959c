# A-ops' comparison on DM Control: one task, for a CPU.
name: aops_control
_target_: offrl.experiments.domains.Domain
tasks: [dmc-cartpole-swingup]
candidates:
  families:
    bc:
      set: {steps: 3000, hidden: [64, 64], batch: 128}
      vary: {lr: [3e-4, 3e-3]}
    td3_bc:
      set: &small {steps: 4000, hidden: [64, 64], batch: 128, lr: 1e-3, tau: 0.02}
      vary: {alpha: [0.5, 2.5, 10, 40], gamma: [0.95, 0.99]}
    iql:
      set: *small
      vary: {expectile: [0.7, 0.9]}
snapshots: 5
ope: {name: fqe, hidden: [64, 64], steps: 2000, batch: 128}
returns: 8
methods: [ope, online, aops, aops_shared, aops_plus]
subset: 50
trials: 100
budget: 50
