# Split-Select-Retrain: the best mean score over random halvings, retrained on everything.
name: ssr
_target_: offrl.select.splitting.SplitMethod
scheme: subsample
repeats: 5         # or auto: stop once the leader is settled, and drop hopeless candidates early
validation: 0.5
rank_by: cautious  # less two standard errors, and a near tie goes to the steadiest; value is the paper's rule
leaders: 5         # the most that are retrained, to settle a near tie or for a budget to choose among
