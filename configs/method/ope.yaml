# The highest estimate. Spends no episodes.
name: ope
_target_: offrl.select.offline.Highest
ope: null
