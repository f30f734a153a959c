# The mean of a learner's own critic at its policy's actions. A proxy.
name: q_value
_target_: offrl.ope.own_critic.QValue
rows: 5000
at: policy
