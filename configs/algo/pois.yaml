# Policy gradient on an importance-sampling estimate. `batch` counts episodes.
name: pois
_target_: offrl.algos.pois.POIS
paper_steps: 500
cpu_steps: 500
batch: 64
standardise: all
hidden: [64, 64]
lr: 1e-3
objective: wis
clip: 1000
ess_penalty: 1.0
safety: 0.01
clone_steps: 0
clone_lr: 1e-3
