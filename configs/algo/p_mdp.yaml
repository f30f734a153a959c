# Pessimistic value iteration over an ensemble of count-based models.
name: p_mdp
_target_: offrl.algos.tabular.PessimisticMDP
models: 7
resample: 20
pessimism: 0.1
delta: 0.01
temperature: 0.1
gamma: 0.99
