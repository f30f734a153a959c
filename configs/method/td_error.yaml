# The smallest TD error of a learner's own critic.
defaults: [ope, _self_]
name: td_error
ope: td_error
