# Successive halving among the best-estimated policies.
name: halving
_target_: offrl.select.rivals.Halving
