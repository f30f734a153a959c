# Minus the TD error of a learner's own critic. A proxy.
name: td_error
_target_: offrl.ope.own_critic.TDError
rows: 5000
