# A-ops improved: estimates as a prior of uncertain worth, averaged hyper-parameters, the knowledge gradient.
name: aops_plus
_target_: offrl.select.aops_plus.AopsPlus
probe_states: random  # or disagreement: the half of the probes on which policies differ most
batch: 1           # episodes proposed at once, for parallel robots
tolerance: null    # stop once the expected regret is under this, in units of return
floor: null        # avoid running policies whose value is probably below this
floor_risk: 0.3    # the largest chance of that which is still tried
refit_every: null  # episodes between refits of the estimates on the logs plus the online transitions
