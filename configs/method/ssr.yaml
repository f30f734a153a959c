# Split-Select-Retrain: the best mean score over random halvings, retrained on everything.
name: ssr
_target_: offrl.select.splitting.SplitMethod
scheme: subsample
repeats: 5         # or auto: stop once the leader is settled, and drop hopeless candidates early
validation: 0.5
rank_by: cautious  # value is the paper's rule; cautious subtracts two standard errors; or low, high
leaders: 5         # how many are retrained when there is a budget to choose among them
