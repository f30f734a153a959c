# A-ops' comparison on pixels: 200 policies for MinAtar's Breakout, for a CPU.
name: aops_pixels
_target_: offrl.experiments.domains.Domain
tasks: [minatar-breakout]
candidates:
  families:
    bc:
      set: &small {steps: 4000, hidden: [64], batch: 32, lr: 1e-3}
      vary: {greedy: [true, false]}
    bcq:
      set: *small
      vary: {threshold: [0, 0.1, 0.3, 0.6]}
    cql:
      set: *small
      vary: {alpha: [0, 0.1, 1, 5]}
snapshots: 20
ope: {name: fqe, hidden: [32], steps: 600, rows: 10000}
returns: 50
methods: [ope, online, aops, aops_shared, aops_plus]
subset: 200
trials: 100
budget: 50
