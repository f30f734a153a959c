# The highest mean of a learner's own critic.
defaults: [ope, _self_]
name: q_value
ope: q_value
