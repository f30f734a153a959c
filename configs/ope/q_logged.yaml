# The mean of a learner's own critic at the logged actions. A proxy.
defaults: [q_value, _self_]
name: q_logged
at: logged
