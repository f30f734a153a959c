# Uniformly random actions: a baseline to evaluate.
name: uniform
_target_: {continuous: offrl.algos.uniform.Uniform, discrete: offrl.algos.uniform.DiscreteUniform}
