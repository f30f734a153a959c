# The snapshot at which the mean Q of the logged actions peaks (Kumar et al. 2021).
defaults: [ope, _self_]
name: q_peak
ope: q_logged
