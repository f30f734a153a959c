# Value iteration in the count-based model, over well-supported actions.
name: planner
_target_: offrl.algos.tabular.Planner
min_count: 5    # visits that an action needs in a state
min_share: 0.1  # and its visits over those of the state's commonest action
pessimism: 0.0  # rewards fall by this × half their range / √visits
gamma: 0.99
lookahead: null # steps; null is the task's horizon
