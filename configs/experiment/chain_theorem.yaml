# One split fails on the chain about a quarter of the time; more splits do not.
name: chain_theorem
_target_: offrl.experiments.chain.ChainTheorem
datasets: 400
repeats: [1, 2, 3, 5]
