# Behaviour cloning. A value given as {continuous: ..., discrete: ...} follows the data.
name: bc
_target_: {continuous: offrl.algos.bc.BC, discrete: offrl.algos.bc.DiscreteBC}
paper_steps: 1000000
cpu_steps: {continuous: 50000, discrete: 5000}
batch: 256
standardise: all
hidden: {continuous: [256, 256], discrete: [64, 64]}
lr: {continuous: 3e-4, discrete: 1e-3}
greedy: {discrete: true}  # false draws from the cloned probabilities
